//! The ratios as an SVG of bars, on a logarithmic scale around parity.

use crate::report::{Row, rounded};

const WIDTH: f64 = 980.0;
const LABELS_END: f64 = 440.0;
const TOP: f64 = 70.0;
const ROW_HEIGHT: f64 = 22.0;
const MARKS: [f64; 5] = [0.1, 1.0, 10.0, 100.0, 1000.0];

fn x_of(ratio: f64) -> f64 {
    LABELS_END + 50.0 + (ratio.clamp(0.1, 1000.0).log10() + 1.0) * 108.0
}

/// It leaves out the rows of the second filesystem.
pub fn draw(rows: &[Row]) -> String {
    let rows: Vec<_> = rows.iter().filter(|row| !row.is_journalled).collect();
    let bottom = TOP + ROW_HEIGHT * rows.len() as f64;
    let height = bottom + 16.0;
    let mut parts = vec![format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" role="img" font-family="system-ui, sans-serif" font-size="12" fill="#1f2328">
<title>How many times faster statekeep is than each peer</title>
<rect width="100%" height="100%" fill="#fff"/>
<text x="16" y="26" font-size="15" font-weight="600">How many times faster statekeep is than each peer</text>
<text x="16" y="44" fill="#59636e">Left of 1×, the peer wins. A black tick is the target.</text>"##
    )];
    for mark in MARKS {
        let (x, colour) = (x_of(mark), if mark == 1.0 { "#59636e" } else { "#d1d9e0" });
        parts.push(format!(
            r##"<path d="M{x:.1} {TOP}V{bottom}" stroke="{colour}"/><text x="{x:.1}" y="{}" text-anchor="middle" fill="#59636e">{mark}×</text>"##,
            TOP - 6.0
        ));
    }
    parts.extend(rows.iter().enumerate().map(|(nth, row)| bar(row, TOP + ROW_HEIGHT * nth as f64)));
    parts.join("\n") + "\n</svg>\n"
}

fn bar(row: &Row, top: f64) -> String {
    let (parity, end, baseline) = (x_of(1.0), x_of(row.ratio), top + 15.0);
    let target = row.reach.map(x_of);
    let (colour, anchor, figure_at) = match row.ratio >= 1.0 {
        true => ("#2f81c7", "start", target.map_or(end, |target| target.max(end)) + 6.0),
        false => ("#d9822b", "end", target.map_or(end, |target| target.min(end)) - 6.0),
    };
    let tick = target.map(|x| {
        format!(r##"<path d="M{x:.1} {}v18" stroke="#1f2328" stroke-width="2"/>"##, top + 2.0)
    });
    format!(
        r##"<text x="{LABELS_END}" y="{baseline}" text-anchor="end">{} <tspan fill="#59636e">· {}</tspan></text><rect x="{:.1}" y="{}" width="{:.1}" height="14" fill="{colour}"/>{}<text x="{figure_at:.1}" y="{baseline}" text-anchor="{anchor}">{}</text>"##,
        plain(&row.work),
        plain(&row.peer),
        parity.min(end),
        top + 4.0,
        (end - parity).abs(),
        tick.unwrap_or_default(),
        rounded(row.ratio),
    )
}

fn plain(markdown: &str) -> String {
    markdown.replace('`', "").replace('&', "&amp;").replace('<', "&lt;")
}
