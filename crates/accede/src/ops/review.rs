use std::fmt::{self, Write};

use accede_core::{Error, Result};
use accede_engine::reviewer::ReviewRequest;
use accede_engine::view::UnitView;

use super::{Access, Operation, Report, request, response};
use crate::Caller;

request! {
    /// Read another's proposal or, with --accept or --reject, give your verdict on it.
    pub struct Review {
        pub unit: String,
        #[arg(long, conflicts_with = "reject")]
        #[serde(default)]
        pub accept: bool,
        #[arg(long)]
        #[serde(default)]
        pub reject: bool,
        /// The commit that you read. A verdict covers only that one. May be left out at a terminal.
        #[arg(long, value_name = "SHA")]
        pub head: Option<String>,
        /// The number of the proposal whose claims you read. If the unit has made another, nothing is recorded.
        #[arg(long, value_name = "NUMBER")]
        pub proposal: Option<u64>,
        /// Your reasons, for the author
        #[arg(long, value_name = "TEXT")]
        pub note: Option<String>,
    }
}

response! {
    #[serde(untagged)]
    pub enum Reviewed {
        Request(Box<ReviewRequest>),
        Unit(Box<UnitView>),
    }
}

impl Operation for Review {
    const NAME: &'static str = "review";
    const ACCESS: Access = Access::Write;
    type Response = Reviewed;

    fn run(&self, caller: &Caller) -> Result<Reviewed> {
        let unit = caller.unit(Some(&self.unit))?;
        match (self.accept, self.reject, &self.head) {
            (false, false, _) => {
                return Ok(Reviewed::Request(Box::new(caller.engine.review_request(&unit)?)));
            }
            (true, true, _) => return Err(Error::input("usage", "give either --accept or --reject")),
            (.., None) => {
                return Err(Error::input("usage", "a verdict needs --head, the commit that you read")
                    .hint(format!("accede review {} shows the change and its head", unit.name)));
            }
            (.., Some(head)) => caller.engine.review(
                &caller.actor,
                &unit.name,
                head,
                self.proposal,
                self.accept,
                self.note.clone(),
            )?,
        }
        caller.engine.follow_answer(&caller.actor, &unit.name)?;
        Ok(Reviewed::Unit(Box::new(caller.view(&unit.name)?)))
    }
}

impl Report for Reviewed {
    fn write(&self, out: &mut dyn Write) -> fmt::Result {
        match self {
            Self::Unit(unit) => unit.write(out),
            Self::Request(request) => {
                let (unit, head) = (&request.unit, request.head.short());
                writeln!(
                    out,
                    "{request}\nnext: accede review {unit} --head {head} --accept, or --reject --note TEXT"
                )
            }
        }
    }
}
