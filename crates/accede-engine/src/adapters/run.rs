//! Commands. A failed one may have done half of its work, so only the policy can say what a status proves.

use accede_core::action::Run;
use serde_json::Value;

use super::{Answer, Attempt, Lookup, parse_reply, too_large};
use crate::process::{CANNOT_START, Ending, Finished, Process};

pub fn send(run: &Run, attempt: &Attempt) -> Result<Value, Answer> {
    let finished = execute(run, attempt)?;
    match finished.ending {
        Ending::Exited(0) => Ok(reply(&finished).unwrap_or_default()),
        Ending::Exited(status) if run.refused_on.contains(&status) => {
            Err(Answer::Refused(describe(&finished, attempt)))
        }
        Ending::Exited(status) if run.retry_on.contains(&status) => {
            Err(Answer::not_sent(describe(&finished, attempt)))
        }
        _ => Err(Answer::unknown(describe(&finished, attempt))),
    }
}

pub fn lookup(run: &Run, attempt: &Attempt) -> Result<Lookup, Answer> {
    let finished = execute(run, attempt)?;
    Ok(match (finished.ending, reply(&finished)) {
        (Ending::Exited(0), reply @ (None | Some(Value::String(_)))) => match run.absent_on[..] {
            // Silence means "yes" from `test` and "no" from a query, and text may say "not found".
            [] => {
                Lookup::Unknown("the lookup must print a JSON object or `null`, or have `absent_on`".into())
            }
            _ => Lookup::Found(reply.unwrap_or_default()),
        },
        (Ending::Exited(0), Some(reply)) => Lookup::from_reply(reply),
        (Ending::Exited(status), _) if run.absent_on.contains(&status) => Lookup::Absent,
        _ => Lookup::Unknown(describe(&finished, attempt)),
    })
}

fn execute(run: &Run, attempt: &Attempt) -> Result<Finished, Answer> {
    let Attempt { adapters, request, secrets } = attempt;
    let variables = run.variables(&attempt.scope()).map_err(Answer::Refused)?;
    // When one effect's command runs accede, the outer arguments must not pass for the inner's.
    let inherited = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    let process = Process::shell(&run.command, &adapters.directory)
        .without(inherited.filter(|name| name.starts_with("ACCEDE_ARG_") || name == "ACCEDE_RESULT"))
        .without(&adapters.withheld)
        .env("ACCEDE_EFFECT", request.effect)
        .env("ACCEDE_KEY", attempt.idempotency_key())
        .stdin(format!("{}\n", request.args))
        .timeout(request.timeout);
    let process =
        variables.iter().chain(secrets).fold(process, |process, (name, value)| process.env(name, value));
    process.run().map_err(|error| {
        if error.code == CANNOT_START { Answer::not_sent(error) } else { Answer::unknown(error) }
    })
}

fn reply(finished: &Finished) -> Option<Value> {
    let reply = if finished.overflowed { too_large() } else { parse_reply(&finished.stdout) };
    (reply != "").then_some(reply)
}

fn describe(finished: &Finished, attempt: &Attempt) -> String {
    let tail = attempt.redactor().skip_cut(&finished.tail);
    format!("the command {}{}{tail}", finished.ending, if tail.is_empty() { "" } else { ":\n" })
}
