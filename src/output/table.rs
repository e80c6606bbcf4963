//! Lines up columns, as kubectl does.

use crate::model::text::printable;

/// A column in which even the header is empty takes no room.
pub(super) fn table<const N: usize>(
    header: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> Vec<String> {
    let rows = rows.map(|row| row.map(|cell| printable(&cell)));
    let rows = Vec::from_iter([header.map(String::from)].into_iter().chain(rows));
    let widths: [usize; N] =
        std::array::from_fn(|n| rows.iter().map(|row| row[n].chars().count()).max().unwrap_or(0));
    let line = |row: &[String; N]| {
        let padded = |(cell, width): (&String, usize)| {
            cell.clone() + &" ".repeat(width + 3 - cell.chars().count())
        };
        let columns = row.iter().zip(widths).filter(|(_, width)| *width > 0);
        columns.map(padded).collect::<String>().trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}
