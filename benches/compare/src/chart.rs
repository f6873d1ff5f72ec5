//! The headline ratios as an SVG bar chart. Its mid-tones read on white and on dark pages.

use crate::outcome::Outcome;
use crate::rows::MILLPOND;
use crate::table::number;

const WIDTH: f64 = 880.0;
const TOP: f64 = 66.0;
const ROW_HEIGHT: f64 = 28.0;
const BARS_LEFT: f64 = 280.0;
const LONGEST_BAR: f64 = 310.0;

const TEXT: &str = "#737d89";
const AHEAD: &str = "#1f8fa8";
const BEHIND: &str = "#c9772b";

pub fn draw(outcomes: &[Outcome], conditions: &str) -> String {
    let bars: Vec<_> = outcomes.iter().filter_map(Bar::new).collect();
    let scale = LONGEST_BAR / bars.iter().map(|bar| bar.ratio).fold(1.0, f64::max);
    let bottom = TOP + ROW_HEIGHT * bars.len() as f64;
    let (height, parity) = (bottom + 30.0, BARS_LEFT + scale);
    let bars: String = bars
        .iter()
        .zip(0..)
        .map(|(bar, row)| bar.draw(row, scale))
        .collect();
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}" role="img" font-family="system-ui, 'Segoe UI', Helvetica, Arial, sans-serif" font-size="13" fill="{TEXT}">
<title>millpond against the best other Rust pool in each workload</title>
<text x="12" y="24" font-size="17" font-weight="bold">The best other pool's cost divided by millpond's</text>
<text x="12" y="45">Longer is better. {conditions}</text>
<text x="{WIDTH}" dx="-12" y="{TOP}" dy="-3" text-anchor="end" font-size="12" font-weight="bold">millpond; the best other</text>
<path d="M{parity:.1} {TOP}V{bottom}v4" stroke="{TEXT}" stroke-dasharray="3 3"/>
<text x="{parity:.1}" y="{bottom}" dy="19" text-anchor="middle">1x: equal cost</text>
{bars}</svg>
"#
    )
}

struct Bar<'a> {
    title: &'a str,
    ratio: f64,
    costs: String,
}

impl<'a> Bar<'a> {
    fn new(outcome: &'a Outcome) -> Option<Self> {
        let (peer, theirs) = outcome.best_peer()?;
        let ours = outcome.of(MILLPOND)?.median()?;
        let unit = outcome.row.unit;
        let costs = format!("{} {unit}; {peer} {} {unit}", number(ours), number(theirs));
        Some(Self {
            title: &outcome.row.title,
            ratio: outcome.ratio()?,
            costs,
        })
    }

    fn draw(&self, row: u32, scale: f64) -> String {
        let Self {
            title,
            ratio,
            costs,
        } = self;
        let y = TOP + ROW_HEIGHT * f64::from(row);
        let length = ratio * scale;
        // A short bar's label stays clear of the dashed line.
        let label = BARS_LEFT + length.max(scale) + 7.0;
        let colour = if *ratio < 1.0 { BEHIND } else { AHEAD };
        let digits = if *ratio < 2.0 { 2 } else { 1 };
        format!(
            r#"<g transform="translate(0 {y})">
  <text x="{BARS_LEFT}" dx="-10" y="18" text-anchor="end">{title}</text>
  <rect x="{BARS_LEFT}" y="5" width="{length:.1}" height="18" rx="2" fill="{colour}"/>
  <text x="{label:.1}" y="18" font-weight="bold" fill="{colour}">{ratio:.digits$}x</text>
  <text x="{WIDTH}" dx="-12" y="18" text-anchor="end" font-size="12">{costs}</text>
</g>
"#
        )
    }
}
