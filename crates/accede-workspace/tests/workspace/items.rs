use std::thread;

use accede_core::Actor;
use accede_git::Repository;
use accede_workspace::Presence;
use accede_workspace::items::{Claim, Claims, Item, ItemFile, ItemState, list_items};

use crate::scratch::{Scratch, commit, git, write};

const OPEN: &str = "# Fix the cart\n\n**Status:** open\n";

fn list(repository: &Repository) -> Vec<Item> {
    list_items(&Claims { repository, remote: None }, &repository.resolve("main").unwrap().unwrap()).unwrap()
}

#[test]
fn a_file_as_people_save_it_reads_as_a_clean_one() {
    let clean = ItemFile::parse("# Pay\n\n**Status:** blocked\n**Blocked on:** the bank\n");
    assert_eq!((clean.state, clean.reason.as_deref()), (ItemState::Blocked, Some("the bank")));
    for text in [
        "\u{feff}# Pay\r\n\r\n**Status:** blocked\r\n**Blocked on:** the bank\r\n",
        "# Pay \n**Size:** S\n**STATUS**: Blocked (again)\n**blocked On:**\u{a0}the bank  ",
        "# Pay\n- **Status:** `blocked`\n* **Blocked on:** the bank\n```\n**Status:** open\n```\n",
    ] {
        assert_eq!(ItemFile::parse(text), clean, "{text:?}");
    }
    for (text, cause) in [
        ("**Status:** opening", "\"opening\""),
        ("# Pay", "no **Status:**"),
        ("**Status:** open\n**Status:** refused", "several"),
    ] {
        let file = ItemFile::parse(text);
        assert!(file.state == ItemState::Unknown && file.reason.unwrap().contains(cause), "{text:?}");
    }
}

#[test]
fn changing_the_state_keeps_the_rest() {
    let text = "# Pay\r\n**Size:** S\r\n**status:** claimed\r\n**Claimed:** ana\r\n\r\nBody\r\n";
    let blocked = ItemFile::with_state(text, ItemState::Blocked, "the\nbank");
    assert_eq!(
        blocked,
        "# Pay\r\n**Size:** S\r\n**Status:** blocked\r\n**Blocked on:** the bank\r\n\r\nBody\r\n"
    );
}

#[test]
fn open_items_come_first_and_unknown_ones_cannot_be_claimed() {
    let scratch = Scratch::new(&[
        ("docs/open/README.md", OPEN),
        ("docs/open/a.md", "**Status:** someday"),
        ("docs/open/b.md", "**Status:** claimed\n**Claimed:** ana"),
        ("docs/open/c d.MD", OPEN),
    ]);
    let items = list(&scratch.repository());
    let rows: Vec<_> =
        items.iter().map(|item| (&*item.name, item.state, item.holder.as_deref(), item.claimable)).collect();
    let expected = [
        ("c d", ItemState::Open, None, true),
        ("b", ItemState::Claimed, Some("ana"), false),
        ("a", ItemState::Unknown, None, false),
    ];
    assert_eq!(rows, expected);
}

#[test]
fn two_branches_on_one_item_collide() {
    let scratch = Scratch::new(&[("docs/open/cart.md", OPEN), ("docs/open/tax.md", OPEN)]);
    let [one, two] = ["one", "two"].map(|name| scratch.start(name, &[]).unwrap());
    git(&one, "rm --quiet docs/open/cart.md docs/open/tax.md");
    commit(&one, &[]);
    commit(&two, &[("docs/open/cart.md", "**Status:** claimed")]);
    // Neither branch has this one, and neither has finished it.
    commit(&scratch.top, &[("docs/open/later.md", OPEN)]);
    let items = list(&scratch.repository());
    let rows: Vec<_> = items.iter().map(|item| (&*item.name, item.branches.len(), item.collision)).collect();
    assert_eq!(rows, [("cart", 2, true), ("later", 0, false), ("tax", 1, false)]);
}

#[test]
fn a_listing_remembers_its_comparisons_and_follows_the_branches() {
    let scratch = Scratch::new(&[("a", "")]);
    let rows = || -> Vec<_> {
        let items = list(&scratch.repository());
        items.into_iter().map(|item| (item.name, item.branches.first().map(|work| work.state))).collect()
    };
    let one = scratch.start("one", &[]).unwrap();
    commit(&one, &[("docs/open", "a file, not the folder")]);
    git(&one, "rm --quiet docs/open");
    commit(&one, &[("docs/open/new\nline.md", OPEN), ("docs/open/folder.md/inner.md", OPEN)]);
    let only = |state| [("new\nline".to_owned(), Some(Some(state)))];
    assert_eq!(rows(), only(ItemState::Open));
    commit(&one, &[("docs/open/new\nline.md", "**Status:** refused")]);
    assert_eq!(rows(), only(ItemState::Refused));
    write(&scratch.top, ".git/accede-item-edits.json", "{\"torn");
    assert_eq!(rows(), only(ItemState::Refused));
    git(&one, "reset --quiet --hard HEAD~");
    assert_eq!(rows(), only(ItemState::Open));
}

#[test]
fn sixteen_claimants_have_one_winner_in_one_clone_or_several() {
    let scratch = Scratch::new(&[]);
    let beside = scratch.top.parent().unwrap();
    git(beside, "clone --quiet --bare shop remote.git");
    for clone in 0..4 {
        git(beside, &format!("clone --quiet remote.git clone-{clone}"));
    }
    for remote in [None, Some("origin")] {
        let claim = |number: usize| {
            let top = remote.map_or(scratch.top.clone(), |_| beside.join(format!("clone-{}", number % 4)));
            let repository = &Repository::discover(&top).unwrap().unwrap();
            let claim = Claim::new(&Actor::agent(format!("agent-{number}")));
            Claims { repository, remote }.swap("the cart.lock", None, Some(&claim)).unwrap()
        };
        let winners = thread::scope(|scope| {
            let racers: Vec<_> = (0..16).map(|number| scope.spawn(move || claim(number))).collect();
            racers.into_iter().flat_map(|racer| racer.join()).filter(|&won| won).count()
        });
        assert_eq!(winners, 1);
    }
}

#[test]
fn only_proof_or_an_expiry_frees_a_claim() {
    let scratch = Scratch::new(&[]);
    let repository = scratch.repository();
    let mut claim = Claim::new(&Actor::agent("ana"));
    claim.since = jiff::Timestamp::UNIX_EPOCH;
    assert!(!claim.is_free(&repository));
    claim.presence = Some("elsewhere".to_owned());
    assert!(!claim.is_free(&repository));

    let presence = Presence::begin(&repository).unwrap();
    claim.presence = Some(presence.token.clone());
    assert!(!claim.is_free(&repository));
    claim.expires = Some(claim.since);
    assert!(claim.is_free(&repository));
}

#[test]
fn a_lock_left_by_a_killed_git_does_not_block_a_claim() {
    let scratch = Scratch::new(&[]);
    let lock = ".git/refs/accede/claims/cart.lock";
    write(&scratch.top, lock, "");
    std::fs::File::open(scratch.top.join(lock)).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    let claims = Claims { repository: &scratch.repository(), remote: None };
    assert!(claims.swap("cart", None, Some(&Claim::new(&Actor::agent("ana")))).unwrap());
}
