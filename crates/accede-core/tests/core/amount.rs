use accede_core::Amount;
use proptest::prelude::*;

const ONE: u128 = 1_000_000_000;

/// The model counts billionths.
fn amount(billionths: u128) -> Amount {
    format!("{}.{:09}", billionths / ONE, billionths % ONE).parse().unwrap()
}

fn billionths() -> impl Strategy<Value = u128> {
    prop_oneof![0..10 * ONE, 0..500_000_000_000_000 * ONE]
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn arithmetic_is_that_of_whole_billionths(one in billionths(), other in billionths()) {
        prop_assert_eq!(amount(one) + amount(other), amount(one + other));
        prop_assert_eq!(amount(one) - amount(other), amount(one.saturating_sub(other)));
        prop_assert_eq!(amount(one).cmp(&amount(other)), one.cmp(&other));
    }

    #[test]
    fn what_is_stored_reads_back(value in billionths()) {
        prop_assert_eq!(Amount::from_json(&serde_json::to_value(amount(value)).unwrap()), Ok(amount(value)));
    }

    #[test]
    fn a_number_of_fifteen_digits_is_read_exactly(text in "[1-9][0-9]{0,8}\\.[0-9]{1,6}") {
        prop_assert_eq!(serde_json::from_str::<Amount>(&text).ok(), Some(text.parse().unwrap()));
    }

    #[test]
    fn the_negative_the_too_precise_and_the_too_large_are_refused(
        text in "-[1-9][0-9]{0,9}|[0-9]\\.[0-9]{9,30}[1-9]|[2-9][0-9]{15,40}|NaN|inf|1,[0-9]{3}",
    ) {
        prop_assert!(text.parse::<Amount>().is_err());
    }
}
