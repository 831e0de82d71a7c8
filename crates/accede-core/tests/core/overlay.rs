use std::collections::BTreeMap;

use accede_core::state::{Empty, Overlay, Row, Select, State};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

/// A key, and whether it is removed (`None`) or written, on some list or none.
type Write = (u8, Option<Option<(&'static str, u64)>>);

fn writes() -> impl Strategy<Value = Vec<Write>> {
    let listing = proptest::option::of((select(&["live/a", "live/b", "past"][..]), 0..50_u64));
    vec((0..10_u8, proptest::option::of(listing)), 0..12)
}

fn apply(overlay: &mut Overlay, model: &mut BTreeMap<String, Option<Row>>, writes: &[Write], body: &str) {
    for (key, write) in writes {
        let row = write.map(|listing| Row {
            key: key.to_string(),
            // No two rows share a place.
            listing: listing.map(|(list, place)| (list.to_owned(), place * 10 + u64::from(*key))),
            body: body.to_owned(),
        });
        overlay.write("table", key.to_string(), row.clone());
        model.insert(key.to_string(), row);
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn layers_read_as_one_map(lower in writes(), upper in writes(), limit in 0..4_usize) {
        let (mut model, mut base) = (BTreeMap::new(), Overlay::new(&Empty));
        apply(&mut base, &mut model, &lower, "lower");
        let mut top = Overlay::new(&base);
        apply(&mut top, &mut model, &upper, "upper");

        for (key, row) in &model {
            prop_assert_eq!(top.body("table", key).unwrap(), row.as_ref().map(|row| row.body.clone()));
        }
        let all: Vec<Row> = model.into_values().flatten().collect();
        let listed = |prefix: &str| {
            let mut rows = all.clone();
            rows.retain(|row| row.listing.as_ref().is_some_and(|(list, _)| list.starts_with(prefix)));
            rows.sort_by_key(|row| row.listing.as_ref().map(|(_, place)| *place));
            rows
        };
        for (select, expected) in [
            (Select::All, all.clone()),
            (Select::Lists("live/"), listed("live/")),
            (Select::First("past", limit), listed("past").into_iter().take(limit).collect()),
            (Select::Last("past", limit), listed("past").into_iter().rev().take(limit).collect()),
        ] {
            prop_assert_eq!(top.rows("table", select).unwrap(), expected, "{:?}", select);
        }
    }
}
