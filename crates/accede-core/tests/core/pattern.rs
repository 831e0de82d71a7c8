use accede_core::Pattern;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

fn path() -> impl Strategy<Value = Vec<&'static str>> {
    vec(select(&["a", "b", "a.x", ".x", "a\nb.x"][..]), 1..5)
}

/// Whether the parts of a pattern match exactly these parts of a path.
fn model(pattern: &[&str], path: &[&str]) -> bool {
    match (pattern, path) {
        ([], _) | (_, []) => pattern.is_empty() && path.is_empty(),
        (["**"], _) => true,
        (["**", rest @ ..], _) => model(rest, path) || model(pattern, &path[1..]),
        ([part, rest @ ..], [name, names @ ..]) => {
            part.strip_prefix('*').map_or(part == name, |end| name.ends_with(end)) && model(rest, names)
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1_000, ..crate::seeded() })]

    #[test]
    fn matching_follows_the_model(parts in vec(select(&["a", "b", "*", "*.x", "**"][..]), 1..4), path in path()) {
        let pattern: Pattern = parts.join("/").parse().unwrap();
        // A last part that is a name also stands for all in a folder of that name.
        let shortest = if pattern.as_str().ends_with('*') { path.len() } else { 1 };
        let expected = (shortest..=path.len()).any(|length| model(&parts, &path[..length]));
        prop_assert_eq!(pattern.matches(&path.join("/")), expected);
        prop_assert!(!expected || path.join("/").starts_with(pattern.root()));
    }

    #[test]
    fn the_usual_ways_to_write_a_folder_agree(path in path()) {
        for text in ["a", "a/", "/a", "./a", "./a/"] {
            prop_assert_eq!(text.parse::<Pattern>().unwrap().matches(&path.join("/")), path[0] == "a");
        }
        prop_assert!(".".parse::<Pattern>().unwrap().matches(&path.join("/")));
    }

    #[test]
    fn any_text_is_refused_or_reads_back(text in "[a/*?.!,{}\\[\\]\\\\-]{0,8}", path in path()) {
        if let Ok(pattern) = text.parse::<Pattern>() {
            let stored: Pattern = pattern.to_string().parse().unwrap();
            prop_assert_eq!(stored.matches(&path.join("/")), pattern.matches(&path.join("/")));
            prop_assert_eq!(stored, pattern);
        }
    }
}
