//! Work items and claims.

use crate::guards::git;
use crate::sandbox::{NO_REVIEW, Sandbox, Shell};

pub fn with_items(policy: &str, names: &[&str]) -> Sandbox {
    let sandbox = Sandbox::folder(&[("accede.toml", policy)]);
    let owner = sandbox.owner();
    for name in names {
        owner.write(&[(&format!("docs/open/{name}.md"), &format!("# Do {name}\n\n**Status:** open\n"))]);
    }
    git(&owner, "init --quiet");
    owner.commit(&[]);
    sandbox
}

/// Each item as `name state holder`.
pub fn listing(shell: &Shell) -> Vec<String> {
    let items = shell.ok(&["item", "list"]);
    let row = |item: &serde_json::Value| {
        ["name", "state", "holder"].iter().flat_map(|key| item[key].as_str()).collect::<Vec<_>>().join(" ")
    };
    items["items"].as_array().unwrap().iter().map(row).collect()
}

fn two_clones() -> Sandbox {
    let sandbox = with_items(&format!("trunk = 'origin/main'\n{NO_REVIEW}"), &["cart"]);
    let top = sandbox.owner().at("..");
    for words in ["clone -q --bare shop remote.git", "clone -q remote.git one", "clone -q remote.git two"] {
        git(&top, words);
    }
    sandbox
}

#[test]
fn items_are_added_blocked_refused_and_reopened() {
    let sandbox = with_items(NO_REVIEW, &["cart", "tax"]);
    let owner = sandbox.owner();
    git(owner.write(&[("draft", "")]), "add draft");
    owner.ok(&["item", "add", "zoom", "--title", "Zoom in"]);
    owner.exits(1, &["item", "add", "zoom"]);
    owner.exits(2, &["item", "add", "../escape"]);
    owner.ok(&["item", "block", "cart", "--on", "the bank"]);
    owner.ok(&["item", "refuse", "tax", "--reason", "out of scope"]);
    assert_eq!(listing(&owner), ["zoom open", "cart blocked", "tax refused"]);
    assert_eq!(git(&owner, "status --porcelain"), "A  draft");
    assert_eq!(owner.exits(1, &["item", "claim", "cart"])["error"]["message"], "cart is blocked: the bank");
    assert_eq!(owner.exits(2, &["item", "claim", "zom"])["error"]["hints"][0], "did you mean `zoom`?");
    sandbox.agent("ana").exits(1, &["item", "reopen", "cart"]);
    owner.ok(&["item", "reopen", "cart"]);
    owner.ok(&["item", "claim", "cart"]);
}

#[test]
fn sixteen_agents_claim_one_item_and_one_wins() {
    let (local, remote) = (with_items(NO_REVIEW, &["cart"]), two_clones());
    for (sandbox, clones) in [(&local, [".", "."]), (&remote, ["../one", "../two"])] {
        let codes: Vec<i32> = std::thread::scope(|scope| {
            let agent = |number: usize| sandbox.agent(&format!("a{number}")).at(clones[number % 2]);
            let racers: Vec<_> = (0..16)
                .map(|number| scope.spawn(move || agent(number).accede(&["item", "claim", "cart"]).code))
                .collect();
            racers.into_iter().map(|racer| racer.join().unwrap()).collect()
        });
        assert_eq!(codes.iter().filter(|&&code| code == 1).count(), 15, "{codes:?}");
        let winner = codes.iter().position(|&code| code == 0).unwrap();
        assert_eq!(listing(&sandbox.owner().at(clones[1])), [format!("cart claimed a{winner}")]);
    }
}

#[test]
fn landing_deletes_the_item_and_frees_the_claim() {
    let sandbox = with_items(NO_REVIEW, &["cart", "tax"]);
    sandbox.agent("ana").ok(&["item", "claim", "cart"]);
    sandbox.agent("bo").exits(1, &["start", "--item", "cart"]);
    sandbox.agent("bo").exits(1, &["item", "release", "cart"]);
    assert_eq!(sandbox.agent("bo").ok(&["start", "--next"])["unit"], "tax");
    assert_eq!(sandbox.agent("cy").ok(&["start", "--next"])["units"], serde_json::json!([]));

    let started = sandbox.agent("ana").ok(&["start", "--item", "cart"]);
    let ana = sandbox.agent("ana").at(started["workspace"].as_str().unwrap());
    assert_eq!(ana.exits(1, &["submit"])["error"]["code"], "nothing-to-submit");
    ana.commit(&[("cart.py", "")]);
    ana.ok(&["submit", "--wait"]);
    assert_eq!(listing(&ana), ["tax claimed bo"]);
    assert_eq!(git(&ana, "for-each-ref --format=%(refname) refs/accede/claims"), "refs/accede/claims/tax");
}

#[test]
fn an_expired_claim_is_taken_over_and_continues_from_the_holders_branch() {
    let sandbox = two_clones();
    let (ana, bo) = (sandbox.agent("ana").at("../one"), sandbox.agent("bo").at("../two"));
    let ana = ana.clone().at(ana.ok(&["start", "draft"])["workspace"].as_str().unwrap());
    ana.commit(&[("half", "")]);
    git(&ana, "push --quiet origin HEAD");
    ana.ok(&["item", "claim", "cart", "--for", "1ms"]);

    // A relative address leads there only from the main checkout.
    git(&bo, "remote set-url origin ../remote.git");
    let bo = bo.clone().at(bo.ok(&["start", "--next"])["workspace"].as_str().unwrap());
    assert!(bo.directory.join("half").exists());
    ana.exits(1, &["item", "claim", "cart"]);
    bo.ok(&["submit", "--wait"]);
    assert_eq!(listing(&ana), [""; 0]);
    assert_eq!(git(&ana, "ls-remote origin refs/accede/*"), "");
}
