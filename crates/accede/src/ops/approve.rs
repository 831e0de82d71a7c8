use accede_core::Result;
use accede_core::records::UnitState;
use accede_core::validate::review;
use accede_engine::units::Answer;
use accede_engine::view::UnitView;

use super::{Access, Operation, request};
use crate::Caller;

request! {
    /// As an owner, answer approval-needed or policy-change, for this proposal only.
    pub struct Approve {
        pub unit: String,
        /// Refuse it instead
        #[arg(long)]
        #[serde(default)]
        pub deny: bool,
        /// Instead, let it land with no review. The log keeps the reason.
        #[arg(long, value_name = "REASON", conflicts_with = "deny")]
        pub unreviewed: Option<String>,
        /// The number of the proposal that you looked at. If the unit has made another, nothing is approved.
        #[arg(long, value_name = "NUMBER")]
        pub proposal: Option<u64>,
        /// As `accede inbox` gave them. If an effect was redefined or an owner has answered since, nothing is approved.
        #[arg(long, value_name = "DIGEST")]
        pub terms: Option<String>,
    }
}

impl Operation for Approve {
    const NAME: &'static str = "approve";
    const ACCESS: Access = Access::Owner;
    type Response = UnitView;

    fn run(&self, caller: &Caller) -> Result<UnitView> {
        let answer = match &self.unreviewed {
            _ if self.deny => Answer::Deny,
            Some(reason) => Answer::Unreviewed(reason.clone()),
            None => Answer::Approve,
        };
        caller.engine.answer(&caller.actor, &self.unit, self.proposal, self.terms.as_deref(), answer)?;
        caller.engine.follow_answer(&caller.actor, &self.unit)?;
        let mut view = caller.view(&self.unit)?;
        // An approval is easily taken for a review.
        let policy = caller.engine.rules()?.policy;
        if view.state == UnitState::Queued && policy.review.run.is_none() {
            view.findings.extend(review::findings(&policy, &caller.unit(Some(&self.unit))?));
        }
        Ok(view)
    }
}
