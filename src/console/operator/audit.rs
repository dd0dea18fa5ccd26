//! The audit trail, and each of its records.

use askama::Template;
use strum::VariantArray;

use super::chart::{Bar, Chart, Period};
use crate::{
    audit::{Facet, Found, Outcome, Recalled},
    clock::Time,
    console::{form::Form, page::Page, visit::Visit},
    policy::Name,
    refusal::Refusal,
    server::operator::{
        self,
        trail::{CountRecords, Detail, Filter, GetRecord, ListRecords, Names, Records},
    },
};

#[derive(Template)]
#[template(path = "console/operator/audit.html")]
pub struct Audit {
    visit: Visit,
    period: Period,
    chart: Chart,
    /// The one filter that the chart follows.
    charted: Option<(Facet, String)>,
    /// The bar that the list is narrowed to.
    bar: Option<(Time, Time)>,
    found: Found,
    meant: Option<Name>,
    names: Known,
}

#[derive(Template)]
#[template(path = "console/operator/record.html")]
pub struct Record {
    visit: Visit,
    record: Recalled,
    names: Known,
}

struct Known(Names);

impl Known {
    /// The name that a principal or a key goes by, or else the principal or the id.
    fn of(&self, id: impl ToString) -> String {
        let id = id.to_string();
        self.0.get(&id).cloned().unwrap_or(id)
    }
}

impl Page for Audit {
    async fn load(visit: Visit) -> Result<Self, Refusal> {
        let query = &visit.query;
        let given = |facet: &Facet| Some((*facet, query.given(facet.as_ref())?.to_owned()));
        let filter = Filter::from_iter(Facet::VARIANTS.iter().filter_map(given));
        let charted = filter.clone().into_iter().find(|(facet, _)| *facet != Facet::Outcome);
        let period: Period = query.text("period").parse().unwrap_or_default();
        let start = period.start(Time::now());
        let bar = query.text("from").parse().ok().zip(query.text("to").parse().ok());
        let list = ListRecords {
            filter,
            since: bar.map_or(start, |(from, _)| from),
            until: bar.map(|(_, to)| to),
            before: query.text("before").parse().ok(),
            with_pages: query.is_on("pages"),
        };
        let Records { found, names, meant } = visit.look_up(list).await?;
        let hours = visit.look_up(CountRecords { only: charted.clone(), since: start }).await?;
        let chart = Chart::new(period, start, hours);
        Ok(Self { visit, period, chart, charted, bar, found, meant, names: Known(names) })
    }
}

impl Audit {
    fn is_chosen(&self, bar: &Bar) -> bool {
        self.bar == Some((bar.from, bar.to))
    }
}

impl Page for Record {
    async fn load(visit: Visit) -> Result<Self, Refusal> {
        let Detail { record, names } =
            visit.look_up(GetRecord { seq: visit.param("seq")? }).await?;
        Ok(Self { visit, record, names: Known(names) })
    }
}

impl Record {
    /// The link to all records that have the same `value`.
    fn others(&self, field: &str, value: impl ToString) -> String {
        let query = Form::default().with(field, value).with("period", Period::Quarter.as_ref());
        format!("{}/operator/audit{query}", self.visit.base())
    }

    /// The link that asks today's policy about the same call, if a policy decided it.
    fn explained(&self) -> Option<String> {
        let record = &self.record;
        let is_of_a_policy = |rule: &str| rule.contains(".toml:") || rule == "no rule allows it";
        let is_about_a_tool =
            !record.operation.contains('/') && record.service != operator::SERVICE;
        if !is_about_a_tool || !record.rule.as_deref().is_some_and(is_of_a_policy) {
            return None;
        }
        let optional = [
            ("action", &record.action),
            ("credential", &record.credential),
            ("phase", &record.phase),
            ("requester", &record.requester),
            ("host", &record.host),
            ("character", &record.character),
        ];
        let given = optional.into_iter().filter_map(|(name, value)| Some((name, value.as_ref()?)));
        let query = Form::from_iter(given)
            .with("service", &record.service)
            .with("name", &record.operation)
            .with("roles", record.roles.join(","));
        Some(format!("{}/operator/policy{query}#explain", self.visit.base()))
    }
}
