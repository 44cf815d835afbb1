//! JSON numbers as exact decimals, which no float could be.

use std::cmp::Ordering;
use std::io::Write;

/// The most digits that a sum may have, so that `1e999999999` cannot fill the memory.
const MAX_SUM_DIGITS: i128 = 1024;

/// A number as `±0.DIGITS × 10^point`, whose digits neither start nor end with a zero.
pub(super) struct Decimal<'a> {
    spelling: &'a [u8],
    is_negative: bool,
    /// May have the decimal point among them.
    digits: &'a [u8],
    point: i128,
    /// False for an exponent past 64 bits, where only the spelling tells numbers apart.
    is_exact: bool,
}

impl<'a> Decimal<'a> {
    pub fn parse(spelling: &'a [u8]) -> Decimal<'a> {
        let unsigned = spelling.strip_prefix(b"-").unwrap_or(spelling);
        let mut parts = unsigned.splitn(2, |byte| matches!(byte, b'e' | b'E'));
        let (mantissa, exponent) = (parts.next().unwrap_or_default(), parts.next().unwrap_or(b"0"));
        let is_significant = |byte: &u8| matches!(byte, b'1'..=b'9');
        let (Some(first), Some(last)) =
            (mantissa.iter().position(is_significant), mantissa.iter().rposition(is_significant))
        else {
            return Decimal { spelling, is_negative: false, digits: &[], point: 0, is_exact: true };
        };
        let dot = mantissa.iter().position(|&byte| byte == b'.').unwrap_or(mantissa.len());
        let exact = str::from_utf8(exponent).ok().and_then(|text| text.parse::<i64>().ok());
        let limit = if exponent.starts_with(b"-") { i64::MIN } else { i64::MAX };
        let shift = dot as i128 - first as i128 + i128::from(first > dot);
        Decimal {
            spelling,
            is_negative: unsigned.len() < spelling.len(),
            digits: &mantissa[first..=last],
            point: shift + i128::from(exact.unwrap_or(limit)),
            is_exact: exact.is_some(),
        }
    }

    pub fn compare(&self, other: &Decimal) -> Ordering {
        self.sign().cmp(&other.sign()).then_with(|| {
            let magnitude = self.compare_magnitude(other);
            if self.is_negative { magnitude.reverse() } else { magnitude }
        })
    }

    /// Writes the one spelling that all equal numbers share.
    pub fn write_canonical(&self, out: &mut Vec<u8>) {
        if !self.is_exact {
            return out.extend_from_slice(self.spelling);
        }
        out.extend_from_slice(if self.is_negative { b"-." } else { b"." });
        out.extend(self.digits());
        let _ = write!(out, "e{}", self.point);
    }

    fn sign(&self) -> i8 {
        if self.is_negative { -1 } else { i8::from(!self.digits.is_empty()) }
    }

    fn digits(&self) -> impl DoubleEndedIterator<Item = u8> {
        self.digits.iter().copied().filter(u8::is_ascii_digit)
    }

    fn compare_magnitude(&self, other: &Decimal) -> Ordering {
        (!self.digits.is_empty(), self.point)
            .cmp(&(!other.digits.is_empty(), other.point))
            .then_with(|| self.digits().cmp(other.digits()))
            .then_with(|| match self.is_exact && other.is_exact {
                true => Ordering::Equal,
                false => self.spelling.cmp(other.spelling),
            })
    }

    /// The power of ten of the last digit.
    fn lowest_place(&self) -> i128 {
        self.point - self.digits().count() as i128
    }
}

/// The exact sum of two JSON numbers, unless one is no number or the sum is absurdly long.
pub(crate) fn add_numbers(a: &str, b: &str) -> Option<String> {
    let [a, b] = [a, b].map(|text| {
        let text = text.trim_ascii().as_bytes();
        matches!(text.first(), Some(b'-' | b'0'..=b'9')).then(|| Decimal::parse(text))
    });
    let (a, b) = (a?, b?);
    let (large, small) = if a.compare_magnitude(&b).is_lt() { (b, a) } else { (a, b) };
    let lowest = large.lowest_place().min(small.lowest_place()).min(0);
    let width = large.point.max(0) + 1 - lowest;
    if width > MAX_SUM_DIGITS {
        return None;
    }

    let mut places = vec![0i8; width as usize];
    for term in [&large, &small] {
        let sign = if term.is_negative == large.is_negative { 1 } else { -1 };
        let skipped = (term.lowest_place() - lowest) as usize;
        for (place, digit) in places.iter_mut().skip(skipped).zip(term.digits().rev()) {
            *place += sign * (digit - b'0') as i8;
        }
    }
    let mut carry = 0;
    for place in &mut places {
        (*place, carry) = ((*place + carry).rem_euclid(10), (*place + carry).div_euclid(10));
    }

    let digits: String = places.iter().rev().map(|&place| char::from(b'0' + place as u8)).collect();
    let (whole, fraction) = digits.split_at((width + lowest) as usize);
    let (whole, fraction) = (whole.trim_start_matches('0'), fraction.trim_end_matches('0'));
    let sign = if large.is_negative && whole.len() + fraction.len() > 0 { "-" } else { "" };
    let whole = if whole.is_empty() { "0" } else { whole };
    let dot = if fraction.is_empty() { "" } else { "." };
    Some(format!("{sign}{whole}{dot}{fraction}"))
}
