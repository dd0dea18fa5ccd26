//! What the checks found. All of them run, so that one broken promise hides no other.

use std::{collections::BTreeMap, fmt::Write};

#[derive(Default)]
pub struct Findings {
    table: String,
    /// The cases of each kind of breach.
    breaches: BTreeMap<&'static str, Vec<String>>,
}

impl Findings {
    pub fn breach(&mut self, kind: &'static str, case: String) {
        self.breaches.entry(kind).or_default().push(case);
    }

    /// A run with fewer than `least` shows too little to pass.
    pub fn count(&mut self, what: &str, seen: usize, least: usize) {
        writeln!(self.table, "{what:<52}{seen:>8}{least:>8}").unwrap();
        if seen < least {
            self.breach("the run shows too little", format!("{what}: {seen}, not {least}"));
        }
    }

    /// Prints the counts, and fails if there was a breach.
    pub fn conclude(self, title: &str) {
        println!("\n{title:<52}{:>8}{:>8}\n{}", "seen", "needed", self.table);
        let describe = |(kind, cases): (&&str, &Vec<String>)| {
            let examples = cases[..cases.len().min(3)].join("\n    ");
            format!("\n{kind} (cases: {})\n    {examples}", cases.len())
        };
        let breaches = String::from_iter(self.breaches.iter().map(describe));
        assert!(breaches.is_empty(), "{title}:{breaches}");
    }
}
