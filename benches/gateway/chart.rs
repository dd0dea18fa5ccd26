//! The chart of `docs/performance.md`: a bar for each path, and a mark at its target.

const WIDTH: f64 = 760.0;
const LEFT: f64 = 190.0;
const RIGHT: f64 = 110.0;
const TOP: f64 = 44.0;
const ROW: f64 = 28.0;

pub struct Bar<'a> {
    pub name: &'a str,
    pub ratio: f64,
    pub most: Option<u8>,
}

pub fn draw(bars: &[Bar]) -> String {
    let reach = |bar: &Bar| bar.ratio.max(bar.most.unwrap_or(0).into());
    let unit = (WIDTH - LEFT - RIGHT) / bars.iter().map(reach).fold(1.0, f64::max);
    let row = |(place, bar): (u8, &Bar)| {
        let (top, Bar { name, ratio, most }) = (TOP + ROW * f64::from(place), bar);
        let (colour, verdict) = match most {
            None => ("#8c959f", ""),
            Some(most) if *ratio <= f64::from(*most) => ("#2f7fb8", ""),
            Some(_) => ("#d9822b", ", missed"),
        };
        let mark = most.map(|most| {
            let x = LEFT + unit * f64::from(most);
            format!(r##"<path d="M{x:.0} -2v22" stroke="#1f2328" stroke-width="2"/>"##)
        });
        format!(
            r#"<g transform="translate(0 {top})"><text x="{}" y="14" text-anchor="end">{name}</text><rect x="{LEFT}" width="{:.0}" height="18" fill="{colour}"/>{}<text x="{:.0}" y="14">{ratio:.2}{verdict}</text></g>"#,
            LEFT - 8.0,
            unit * ratio,
            mark.unwrap_or_default(),
            LEFT + unit * reach(bar) + 8.0,
        )
    };
    let rows = Vec::from_iter((0..).zip(bars).map(row)).join("\n");
    let height = TOP + ROW * bars.len() as f64 + 4.0;
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" font-family="sans-serif" font-size="13" fill="#1f2328">
<rect width="100%" height="100%" fill="#fff"/>
<text x="{LEFT}" y="24" font-weight="bold">CPU for each call, as a multiple of nginx's. A mark is the target.</text>
{rows}
</svg>
"##
    )
}
