//! The names that a condition holds, which can be typos as much as those of a rule's lists.

use std::collections::BTreeSet;

use cel::{
    IdedExpr,
    common::ast::{CallExpr, EntryExpr, Expr, LiteralValue, operators},
};

#[derive(Default)]
pub struct Mentions {
    /// Every `name` in `args.name`, `args["name"]` and `"name" in args`.
    pub arguments: BTreeSet<String>,
    /// Whether `args` is used in any other way.
    pub reads_all_arguments: bool,
    /// Each variable with a text that it is compared with, as in `tool == "purge"`.
    compared: Vec<(String, String)>,
}

impl Mentions {
    pub fn of(expression: &IdedExpr) -> Self {
        let (mut mentions, mut waiting) = (Self::default(), vec![expression]);
        while let Some(node) = waiting.pop() {
            match &node.expr {
                Expr::Ident(name) => mentions.reads_all_arguments |= name == "args",
                Expr::Select(select) if variable(&select.operand) == Some("args") => {
                    mentions.arguments.insert(select.field.clone());
                }
                Expr::Select(select) => waiting.push(&select.operand),
                Expr::Call(call) if mentions.note(call).is_some() => {}
                Expr::Call(call) => {
                    waiting.extend(call.target.as_deref().into_iter().chain(&call.args))
                }
                Expr::Comprehension(each) => waiting.extend([&each.iter_range, &each.loop_step]),
                Expr::List(list) => waiting.extend(&list.elements),
                Expr::Map(map) => {
                    for entry in &map.entries {
                        if let EntryExpr::MapEntry(entry) = &entry.expr {
                            waiting.extend([&entry.key, &entry.value]);
                        }
                    }
                }
                _ => {}
            }
        }
        mentions
    }

    pub fn compared_with<'a>(&'a self, variable: &'a str) -> impl Iterator<Item = &'a str> {
        let with_it =
            self.compared.iter().filter(move |(name, text)| name == variable && !text.is_empty());
        with_it.map(|(_, text)| text.as_str())
    }

    /// `Some` if the call sets one variable against plain texts, and so holds nothing else.
    fn note(&mut self, call: &CallExpr) -> Option<()> {
        use operators::{EQUALS, IN, INDEX, NOT_EQUALS};
        let ([left, right], EQUALS | NOT_EQUALS | IN | INDEX) =
            (call.args.as_slice(), &*call.func_name)
        else {
            return None;
        };
        let (name, texts) = variable(left).zip(texts(right)).or(variable(right).zip(texts(left)))?;
        match name {
            "args" => self.arguments.extend(texts),
            _ => self.compared.extend(texts.into_iter().map(|text| (name.into(), text))),
        }
        Some(())
    }
}

fn variable(node: &IdedExpr) -> Option<&str> {
    if let Expr::Ident(name) = &node.expr { Some(name) } else { None }
}

fn texts(node: &IdedExpr) -> Option<Vec<String>> {
    match &node.expr {
        Expr::Literal(LiteralValue::String(text)) => Some(vec![text.inner().into()]),
        Expr::List(list) => {
            list.elements.iter().map(texts).collect::<Option<Vec<_>>>().map(|it| it.concat())
        }
        _ => None,
    }
}
