//! Kubernetes quantities, such as `1000m` or `1.5Gi`, compared exactly.

use serde_json::Value;

/// A quantity in billionths, the finest that the API server stores.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Quantity(i128);

impl Quantity {
    pub(crate) fn from_json(value: &Value) -> Option<Self> {
        match value {
            Value::String(text) => Self::parse(text),
            Value::Number(number) => Self::parse(&number.to_string()),
            _ => None,
        }
    }

    /// In thousandths, rounded up, which is how the HPA controller reads it.
    pub(crate) fn millis(self) -> i64 {
        let millis = self.0.unsigned_abs().div_ceil(1_000_000).try_into().unwrap_or(i64::MAX);
        if self.0 < 0 { -millis } else { millis }
    }

    /// `None` for anything that is not a quantity, or is too large to hold.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let sign = if text.starts_with('-') { -1 } else { 1 };
        let text = text.strip_prefix(['-', '+']).unwrap_or(text);
        let end = text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len());
        let (number, suffix) = text.split_at(end);
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let digits: u128 = format!("{whole}{fraction}").parse().ok()?;
        let (twos, tens) = scale(suffix)?;
        let tens = tens.checked_add(9)?.checked_sub(fraction.len().try_into().ok()?)?;
        let scaled = digits.checked_mul(1 << twos)?;
        let power = 10_u128.checked_pow(tens.unsigned_abs())?;
        let billionths =
            if tens < 0 { scaled.div_ceil(power) } else { scaled.checked_mul(power)? };
        Some(Self(sign * i128::try_from(billionths).ok()?))
    }
}

/// Also reads `2.0` and `"2"`, which is how log services and scripts pass numbers on.
pub(crate) fn whole_number(value: &Value) -> Option<i64> {
    value
        .as_i64()
        .or_else(|| Some(value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())? as i64))
}

/// The powers of two and of ten that a suffix stands for.
fn scale(suffix: &str) -> Option<(u32, i32)> {
    const BINARY: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
    const DECIMAL: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
    let binary = (0..).zip(BINARY).find(|(_, name)| *name == suffix).map(|(n, _)| (10 * n, 0));
    let decimal = (-3..).zip(DECIMAL).find(|(_, name)| *name == suffix).map(|(n, _)| (0, 3 * n));
    binary.or(decimal).or_else(|| Some((0, suffix.strip_prefix(['e', 'E'])?.parse().ok()?)))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn spellings_of_one_amount_are_equal() {
        let pairs =
            [("1000m", "1"), ("1.5Gi", "1536Mi"), ("1e3", "1k"), (".5", "500m"), ("0.1n", "1n")];
        for (a, b) in pairs {
            assert_eq!(Quantity::parse(a).unwrap(), Quantity::parse(b).unwrap(), "{a} and {b}");
        }
        assert!(Quantity::parse("1Ki") > Quantity::parse("1k"));
        assert!(Quantity::parse("-1") < Quantity::parse("0"));
    }

    #[test]
    fn other_text_is_no_quantity() {
        for text in ["", "Mi", "1.2.3", "1x", "1e", "1e999", "--1"] {
            assert_eq!(Quantity::parse(text), None, "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn a_sign_negates_whatever_parses(text in "[0-9.]{0,45}([eE]-?[0-9]{1,11}|[a-zA-Z]{0,2})") {
            let negated = Quantity::parse(&format!("-{text}")).map(|quantity| Quantity(-quantity.0));
            prop_assert_eq!(negated, Quantity::parse(&text));
        }

        #[test]
        fn millis_equal_their_decimal_form(millis in 0..u64::MAX) {
            let decimal = format!("{}.{:03}", millis / 1000, millis % 1000);
            prop_assert_eq!(Quantity::parse(&format!("{millis}m")).unwrap(), Quantity::parse(&decimal).unwrap());
        }
    }
}
