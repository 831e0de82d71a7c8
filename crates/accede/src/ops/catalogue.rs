//! The list of all operations, from which HTTP, MCP and the client libraries are made.

use super::listing::{Listing, local, served};
use super::*;

/// One line an operation.
///
/// - `served`: any interface may ask for it, and a server performs it for its clients.
/// - `local`: it works on the caller's own files, or its request names a path or a command. No server performs it.
/// - `.tool()`: agents need it often enough to see it as an MCP tool.
pub static CATALOGUE: &[Listing] = &[
    local::<init::Init>(),
    local::<crate::harness::Setup>(),
    served::<task::TaskNew>().tool(),
    served::<start::Start>().tool(),
    served::<submit::Submit>().tool(),
    served::<land::Land>(),
    served::<status::Status>().tool(),
    served::<update::Update>().tool(),
    served::<check::Check>().tool(),
    served::<review::Review>().tool(),
    served::<approve::Approve>(),
    served::<inbox::Inbox>(),
    served::<unit::UnitList>(),
    served::<unit::UnitQueue>(),
    served::<unit::UnitClashes>(),
    served::<waive::Waive>(),
    served::<observed::Observed>(),
    served::<withdraw::Withdraw>().tool(),
    local::<retire::Retire>(),
    served::<jobs::Jobs>(),
    served::<log::Log>(),
    local::<ledger::LedgerMove>(),
    local::<doctor::Doctor>(),
    local::<item::ItemList>().tool(),
    local::<item::ItemClaim>().tool(),
    local::<item::ItemRelease>(),
    local::<item::ItemAdd>(),
    local::<item::ItemBlock>(),
    local::<item::ItemRefuse>(),
    local::<item::ItemReopen>(),
    local::<tree::TreeRelease>(),
    local::<tree::TreeWarn>(),
    local::<guards::GuardsInstall>(),
    local::<guards::GuardsRemove>(),
    local::<guards::GuardsPreReceive>(),
    served::<budget::BudgetSet>(),
    served::<budget::BudgetShow>().tool(),
    served::<budget::BudgetCharge>(),
    served::<budget::BudgetSettle>(),
    served::<spending::BudgetList>(),
    served::<spending::BudgetHistory>(),
    served::<value::ValueSet>().tool(),
    served::<value::ValueGet>().tool(),
    served::<grant::GrantAdd>(),
    served::<grant::GrantRevoke>(),
    served::<grant::GrantList>(),
    served::<approval::ApprovalIssue>(),
    served::<approval::ApprovalRevoke>(),
    served::<approval::ApprovalList>(),
    served::<effect::EffectRun>().tool(),
    served::<effect::EffectList>(),
    served::<effect::EffectShow>(),
    served::<effect::EffectResolve>(),
    served::<effect::EffectBegin>(),
    served::<effect::EffectFinish>(),
    served::<effect::EffectKeep>(),
    served::<effect::EffectDrop>(),
    served::<tool_reads::McpRecord>(),
    served::<record::RecordUnit>(),
    served::<record::RecordRun>(),
    served::<record::RecordBypass>(),
    served::<token::TokenIssue>(),
    served::<token::TokenRevoke>(),
    served::<token::TokenList>(),
    served::<fact::Learn>().tool(),
    served::<fact::Recall>().tool(),
    served::<fact::Explain>().tool(),
    served::<fact::Update>().tool(),
    served::<fact::Retract>().tool(),
    served::<fact::Subsume>().tool(),
    served::<fact::FactReview>().tool(),
    served::<fact::FactSync>().tool(),
    served::<fact::Promote>().tool(),
    served::<fact::FactStatus>(),
    local::<fact::Import>(),
    local::<fact::FactEmbed>(),
    local::<fact::FactReindex>(),
    local::<fact::FactAutosync>(),
    served::<flow::FlowCheck>(),
    served::<flow::FlowRun>().tool(),
    served::<flow::FlowResume>(),
    served::<flow::FlowCancel>(),
    served::<flow::FlowList>(),
    served::<flow::FlowShow>().tool(),
    served::<flow::FlowVerify>(),
];

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use clap::CommandFactory;

    use super::*;

    /// Commands that are a program of their own, not one request with one response.
    const NOT_OPERATIONS: &[&str] = &[
        "completions",
        "demo",
        "guard",
        "hook",
        "man",
        "mcp proxy",
        "observe",
        "rpc",
        "schema",
        "serve",
        "worker",
    ];

    fn leaves(command: &clap::Command, words: &str) -> Vec<String> {
        let below = |child: &clap::Command| match format!("{words}{}", child.get_name()) {
            name if child.has_subcommands() => leaves(child, &format!("{name} ")),
            name => vec![name],
        };
        command.get_subcommands().flat_map(below).collect()
    }

    #[test]
    fn the_catalogue_has_every_command_once() {
        let mut commands: BTreeSet<String> =
            leaves(&crate::cli::Arguments::command(), "").into_iter().collect();
        commands.retain(|name| !NOT_OPERATIONS.contains(&name.as_str()));
        let unknown: Vec<_> =
            CATALOGUE.iter().map(|one| one.name).filter(|name| !commands.remove(*name)).collect();
        assert!(unknown.is_empty(), "listed twice, or not commands: {unknown:?}");
        assert!(commands.is_empty(), "add to CATALOGUE or NOT_OPERATIONS in ops/catalogue.rs: {commands:?}");
    }

    #[test]
    fn no_served_request_has_a_field_for_a_command_or_a_file() {
        for listing in CATALOGUE.iter().filter(|listing| listing.is_served) {
            let schema = (listing.request)(&mut Default::default()).to_value();
            for field in ["command", "run", "file", "directory", "folder", "database"] {
                assert!(schema["properties"].get(field).is_none(), "`{}` takes {field}", listing.name);
            }
        }
    }

    #[test]
    fn every_operation_is_described_and_no_tool_is_an_owners() {
        for listing in CATALOGUE {
            assert!(!listing.description().is_empty(), "{} has no doc comment", listing.name);
            assert!(!(listing.is_tool && listing.access == Access::Owner), "{}", listing.name);
        }
    }
}
