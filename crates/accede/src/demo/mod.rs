//! `accede demo`: scripted workers use the real commands in a scratch folder.
//!
//! Each act is one file, and works in a project of its own.

mod budget;
mod code;
mod release;
mod stage;

use std::path::PathBuf;

use accede_core::{Context, Result};
use serde::Serialize;

use stage::Stage;

/// An act's title, the folder of its project, and its script.
type Script = (&'static str, &'static str, fn(&mut Stage) -> Result<()>);

const ACTS: [Script; 3] = [
    ("Two changes that are each right, and wrong together", "shop", code::play),
    ("Two orders, and money for one", "office", budget::play),
    ("A deployment, and only then its announcement", "site", release::play),
];

/// Watch the main job, end to end, in a scratch folder. It needs no model and no network.
#[derive(clap::Args)]
pub struct Demo {
    /// Keep the scratch folder, to look around in it
    #[arg(long)]
    keep: bool,
}

#[derive(Serialize)]
pub struct Transcript {
    acts: Vec<Act>,
    /// The scratch folder, if it was kept.
    folder: Option<PathBuf>,
}

#[derive(Serialize)]
struct Act {
    title: &'static str,
    steps: Vec<stage::Step>,
}

impl Demo {
    /// Gives `show` the narration as it unfolds. Fails if any step does not go as it is told.
    pub fn run(&self, show: &dyn Fn(&str) -> Result<()>) -> Result<Transcript> {
        let scratch = tempfile::Builder::new().prefix("accede-demo-").disable_cleanup(self.keep).tempdir();
        let scratch = scratch.context("make a scratch folder")?;
        let top = scratch.path().canonicalize().context("open the scratch folder")?;
        let mut stage = Stage::new(&top, show)?;
        let mut acts = Vec::new();
        for (number, (title, project, play)) in (1..).zip(ACTS) {
            show(&format!("== {number}. {title} ==\n"))?;
            stage.enter(project)?;
            play(&mut stage)?;
            stage.quietly(stage::OWNER, "accede log --verify")?;
            acts.push(Act { title, steps: stage.take_steps() });
            show("\n")?;
        }
        if self.keep {
            show(&format!("The three projects are in {}.\n", top.display()))?;
        }
        show(
            "Every step went as told, and each log verifies. In your own project, begin with: accede init\n",
        )?;
        Ok(Transcript { acts, folder: self.keep.then_some(top) })
    }
}
