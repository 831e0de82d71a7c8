//! Which words run which operation.

use std::io::IsTerminal;

use accede_core::Result;
use clap::Subcommand;

use super::guard::GuardCall;
use super::start::StartCommand;
use super::{Invocation, watch};
use crate::ops::review::{Review, Reviewed};
use crate::ops::{self, Exit};

#[derive(Subcommand)]
pub enum Command {
    Demo(crate::demo::Demo),
    Init(ops::init::Init),
    /// Group units that commit together
    #[command(subcommand)]
    Task(TaskCommand),
    /// Begin a unit, with a worktree and a branch of its own. After `--`, also run an agent there until its work lands.
    Start(Box<StartCommand>),
    Submit(Box<ops::submit::Submit>),
    /// Recover, drain the queue and send effects
    Land {
        /// Keep running, and do so whenever something changes
        #[arg(long)]
        watch: bool,
    },
    Status(ops::status::Status),
    Update(ops::update::Update),
    Check(super::annotate::CheckCommand),
    Review(Review),
    Approve(ops::approve::Approve),
    Inbox(ops::inbox::Inbox),
    /// List units, the queue, and who clashes with whom
    #[command(subcommand)]
    Unit(UnitCommand),
    Waive(ops::waive::Waive),
    Observe(super::observe::Observe),
    Observed(ops::observed::Observed),
    Withdraw(ops::withdraw::Withdraw),
    Retire(ops::retire::Retire),
    Jobs(ops::jobs::Jobs),
    Log(ops::log::Log),
    Doctor(ops::doctor::Doctor),
    /// List, claim and edit work items
    #[command(subcommand)]
    Item(ItemCommand),
    /// Free a worktree, or warn others about paths in it
    #[command(subcommand)]
    Tree(TreeCommand),
    /// Install and remove the git hooks that guard against agents' mistakes
    #[command(subcommand)]
    Guards(GuardsCommand),
    /// Answers a git hook
    #[command(hide = true)]
    Guard(GuardCall),
    /// Set, show and charge budgets
    #[command(subcommand)]
    Budget(BudgetCommand),
    /// Set and get versioned values
    #[command(subcommand)]
    Value(ValueCommand),
    /// Give agents authority, and take it back
    #[command(subcommand)]
    Grant(GrantCommand),
    /// Approve effects in advance
    #[command(subcommand)]
    Approval(ApprovalCommand),
    /// Run effects, and look into the outbox
    #[command(subcommand)]
    Effect(EffectCommand),
    Setup(crate::harness::Setup),
    /// Answer a harness's event, read from standard input. `accede setup` installs it.
    Hook {
        /// The harness whose settings hold the hook; by default the payload tells
        harness: Option<crate::harness::Harness>,
    },
    Serve(crate::http::Serve),
    Worker(crate::worker::Worker),
    /// Say who may call the server
    #[command(subcommand)]
    Token(TokenCommand),
    /// Move the ledger to PostgreSQL
    #[command(subcommand)]
    Ledger(LedgerCommand),
    /// Be an MCP server, on standard input and output
    Mcp {
        #[command(subcommand)]
        command: Option<super::servers::McpCommand>,
    },
    /// Share what agents learn
    #[command(subcommand)]
    Fact(FactCommand),
    /// Check, run and verify workflows
    #[command(subcommand)]
    Flow(FlowCommand),
    /// Record in the ledger what happens on this machine
    #[command(subcommand, hide = true)]
    Record(RecordCommand),
    Completions(super::generate::Completions),
    Man(super::generate::Man),
    Schema(super::generate::Schema),
    /// Take operations as JSON Lines, for client libraries
    #[command(hide = true)]
    Rpc,
}

impl Command {
    pub(super) fn run(self, invocation: &Invocation) -> Result<Exit> {
        match self {
            Self::Demo(demo) => invocation.output.narrate(|show| demo.run(show)).map(|()| Exit::Done),
            Self::Setup(setup) => invocation.perform(&setup),
            Self::Hook { harness } => Ok(crate::harness::hook(harness)),
            Self::Init(init) => invocation.perform(&init),
            Self::Task(command) => command.run(invocation),
            Self::Start(start) => start.run(invocation),
            Self::Retire(retire) => invocation.perform(&retire),
            Self::Doctor(doctor) => invocation.perform(&doctor),
            Self::Item(command) => command.run(invocation),
            Self::Tree(command) => command.run(invocation),
            Self::Guards(command) => command.run(invocation),
            Self::Guard(call) => call.run(invocation),
            Self::Submit(submit) => invocation.perform(&*submit),
            Self::Land { watch: false } => invocation.perform(&ops::land::Land {}),
            Self::Land { watch: true } => watch::land(invocation),
            Self::Status(status) => invocation.perform(&status),
            Self::Update(update) => invocation.perform(&update),
            Self::Check(check) => check.run(invocation),
            Self::Review(review) => invocation.perform(&with_head(invocation, review)?),
            Self::Approve(approve) => invocation.perform(&approve),
            Self::Inbox(inbox) => invocation.perform(&inbox),
            Self::Unit(command) => command.run(invocation),
            Self::Waive(waive) => invocation.perform(&waive),
            Self::Observe(observe) => observe.run(invocation),
            Self::Observed(observed) => invocation.perform(&observed),
            Self::Withdraw(withdraw) => invocation.perform(&withdraw),
            Self::Jobs(jobs) => invocation.perform(&jobs),
            Self::Log(log) => invocation.perform(&log),
            Self::Budget(command) => command.run(invocation),
            Self::Value(command) => command.run(invocation),
            Self::Grant(command) => command.run(invocation),
            Self::Approval(command) => command.run(invocation),
            Self::Effect(command) => command.run(invocation),
            Self::Serve(serve) => super::servers::serve(invocation, serve),
            Self::Worker(worker) => super::servers::work(invocation, worker),
            Self::Ledger(command) => command.run(invocation),
            Self::Token(command) => command.run(invocation),
            Self::Mcp { command } => super::servers::mcp(invocation, command),
            Self::Fact(command) => command.run(invocation),
            Self::Flow(command) => command.run(invocation),
            Self::Record(command) => command.run(invocation),
            Self::Completions(completions) => completions.run(invocation),
            Self::Man(man) => man.run(invocation),
            Self::Schema(schema) => schema.run(invocation),
            Self::Rpc => super::rpc::serve(invocation),
        }
    }
}

/// A person at a terminal may leave out the head, and then means the one that is proposed now.
fn with_head(invocation: &Invocation, mut review: Review) -> Result<Review> {
    if review.head.is_none() && (review.accept || review.reject) && std::io::stdin().is_terminal() {
        let caller = invocation.caller()?;
        if let Reviewed::Request(request) =
            caller.perform(&Review { unit: review.unit.clone(), ..Review::default() })?
        {
            review.head = (!caller.actor.is_agent()).then(|| request.head.to_string());
        }
    }
    Ok(review)
}

/// Declares a group of subcommands, each of which is exactly one operation.
macro_rules! group {
    ($name:ident { $($(#[$attribute:meta])* $variant:ident($operation:ty)),* $(,)? }) => {
        #[derive(clap::Subcommand)]
        pub enum $name {
            $($(#[$attribute])* $variant(Box<$operation>),)*
        }

        impl $name {
            pub(super) fn run(self, invocation: &super::Invocation) -> accede_core::Result<crate::ops::Exit> {
                match self {
                    $(Self::$variant(operation) => invocation.perform(&*operation),)*
                }
            }
        }
    };
}

group!(LedgerCommand { Move(ops::ledger::LedgerMove) });

group!(RecordCommand {
    Unit(ops::record::RecordUnit),
    Run(ops::record::RecordRun),
    Bypass(ops::record::RecordBypass),
});

group!(TaskCommand { New(ops::task::TaskNew) });

group!(UnitCommand { List(ops::unit::UnitList), Queue(ops::unit::UnitQueue), Clashes(ops::unit::UnitClashes) });

group!(ItemCommand {
    List(ops::item::ItemList),
    Claim(ops::item::ItemClaim),
    Release(ops::item::ItemRelease),
    Add(ops::item::ItemAdd),
    Block(ops::item::ItemBlock),
    Refuse(ops::item::ItemRefuse),
    Reopen(ops::item::ItemReopen),
});

group!(TreeCommand { Release(ops::tree::TreeRelease), Warn(ops::tree::TreeWarn) });

group!(GuardsCommand {
    Install(ops::guards::GuardsInstall),
    Remove(ops::guards::GuardsRemove),
    PreReceive(ops::guards::GuardsPreReceive),
});

group!(BudgetCommand {
    Set(ops::budget::BudgetSet),
    Show(ops::budget::BudgetShow),
    Charge(ops::budget::BudgetCharge),
    Settle(ops::budget::BudgetSettle),
    List(ops::spending::BudgetList),
    History(ops::spending::BudgetHistory),
});

group!(ValueCommand { Set(ops::value::ValueSet), Get(ops::value::ValueGet) });

group!(GrantCommand { Add(ops::grant::GrantAdd), Revoke(ops::grant::GrantRevoke), List(ops::grant::GrantList) });

group!(TokenCommand { Issue(ops::token::TokenIssue), Revoke(ops::token::TokenRevoke), List(ops::token::TokenList) });

group!(ApprovalCommand {
    Issue(ops::approval::ApprovalIssue),
    Revoke(ops::approval::ApprovalRevoke),
    List(ops::approval::ApprovalList),
});

group!(FlowCommand {
    Check(ops::flow::FlowCheck),
    Run(ops::flow::FlowRun),
    Resume(ops::flow::FlowResume),
    Cancel(ops::flow::FlowCancel),
    List(ops::flow::FlowList),
    Show(ops::flow::FlowShow),
    Verify(ops::flow::FlowVerify),
});

group!(EffectCommand {
    Run(ops::effect::EffectRun),
    List(ops::effect::EffectList),
    Show(ops::effect::EffectShow),
    Resolve(ops::effect::EffectResolve),
    Begin(ops::effect::EffectBegin),
    Finish(ops::effect::EffectFinish),
    Keep(ops::effect::EffectKeep),
    Drop(ops::effect::EffectDrop),
});

group!(FactCommand {
    Learn(ops::fact::Learn),
    Recall(ops::fact::Recall),
    Explain(ops::fact::Explain),
    Update(ops::fact::Update),
    Retract(ops::fact::Retract),
    Subsume(ops::fact::Subsume),
    Review(ops::fact::FactReview),
    Sync(ops::fact::FactSync),
    Promote(ops::fact::Promote),
    Import(ops::fact::Import),
    Status(ops::fact::FactStatus),
    Embed(ops::fact::FactEmbed),
    Reindex(ops::fact::FactReindex),
    #[command(hide = true)]
    Autosync(ops::fact::FactAutosync),
});
