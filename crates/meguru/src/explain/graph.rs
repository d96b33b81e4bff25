//! Draws a MIR function as SVG. `layout` places the blocks and routes the edges.

use super::page::anchor;
use super::report::Report;
use layout::core::base::Orientation;
use layout::core::format::{ClipHandle, RenderBackend};
use layout::core::geometry::Point;
use layout::core::style::StyleAttr;
use layout::std_shapes::shapes::{Arrow, Element, ShapeKind};
use layout::topo::layout::VisualGraph;
use maud::{Markup, html};
use meguru_base::Line;
use meguru_mir::graph::Graph;
use meguru_mir::ir::{Block, Function};
use rustc_hash::FxHashMap;

/// These match the font of `.block` in the style sheet.
const CHARACTER_WIDTH: f64 = 6.7;
const LINE_HEIGHT: f64 = 14.0;
const PADDING: f64 = 6.0;
const MOST_COLUMNS: usize = 44;
/// The time that a layout takes grows much faster than its graph, so a larger function is drawn in parts.
const MOST_BLOCKS: usize = 80;

pub fn draw(function: &Function, blocks: Vec<(Block, Vec<Line>)>, report: &Report) -> Markup {
    let mut lines: FxHashMap<Block, Vec<Line>> = blocks.into_iter().collect();
    let blocks: Vec<_> = Graph::new(function).order.iter().filter_map(|block| lines.remove_entry(block)).collect();
    let count = blocks.len().div_ceil(MOST_BLOCKS);
    html! {
        @for (index, part) in blocks.chunks(MOST_BLOCKS).enumerate() {
            @if count > 1 { pre { "Part " (index + 1) " of " (count) ". Edges to other parts are named, not drawn." } }
            (draw_part(function, part, report))
        }
    }
}

fn draw_part(function: &Function, blocks: &[(Block, Vec<Line>)], report: &Report) -> Markup {
    let mut graph = VisualGraph::new(Orientation::TopToBottom);
    let mut nodes = FxHashMap::default();
    for (block, lines) in blocks {
        let columns = lines.iter().map(|line| shortened(line).chars().count()).max().unwrap_or(0);
        let size = Point::new(
            columns as f64 * CHARACTER_WIDTH + 2.0 * PADDING,
            lines.len() as f64 * LINE_HEIGHT + 2.0 * PADDING,
        );
        nodes.insert(
            *block,
            graph.add_node(Element::create(
                ShapeKind::new_box(""),
                StyleAttr::simple(),
                Orientation::LeftToRight,
                size,
            )),
        );
    }
    // The layout's own search for cycles is exponential. It has nothing to search if each edge is given from the
    // earlier block to the later, in order.
    graph.dag.set_validate(false);
    let mut links = Vec::new();
    for (block, _) in blocks {
        let targets = function.blocks[*block].terminator.edges().iter().filter_map(|edge| nodes.get(&edge.target));
        links.extend(targets.map(|&target| (nodes[block], target)));
    }
    links.sort_by_key(|&(from, to)| from.min(to));
    for (from, to) in links {
        let arrow = if from <= to { Arrow::simple("") } else { Arrow::simple("").reverse() };
        graph.add_edge(arrow, from.min(to), from.max(to));
    }
    let mut edges = Edges::default();
    graph.do_it(false, false, false, &mut edges);
    let corners = graph.iter_nodes().map(|node| graph.pos(node).bbox(true).1);
    let (width, height) = corners.fold((0.0, 0.0), |(x, y), corner| (corner.x.max(x), corner.y.max(y)));
    html! {
        svg width=(width.ceil()) height=(height.ceil()) role="img" aria-label=(function.name) {
            @for Edge { path, heads: (at_start, at_end) } in &edges.0 {
                path.edge d=(path) marker-start=[at_start.then_some("url(#head)")] marker-end=[at_end.then_some("url(#head)")] {}
            }
            @for (block, lines) in blocks {
                @let place = graph.pos(nodes[block]);
                @let (corner, size) = (place.bbox(false).0, place.size(false));
                g.block.cold[function.blocks[*block].is_cold] transform=(format!("translate({:.0} {:.0})", corner.x, corner.y)) {
                    rect width=(size.x.ceil()) height=(size.y.ceil()) rx="4" {}
                    @for (row, line) in lines.iter().enumerate() {
                        @let shown = shortened(line);
                        text x=(PADDING) y=(PADDING + (row as f64 + 0.75) * LINE_HEIGHT) data-line=[anchor(report, line.span)] {
                            (shown)
                            @if shown != line.text { title { (line.text) } }
                        }
                    }
                }
            }
        }
    }
}

fn shortened(line: &Line) -> String {
    match line.text.char_indices().nth(MOST_COLUMNS) {
        Some((cut, _)) => format!("{}…", &line.text[..cut]),
        None => line.text.clone(),
    }
}

struct Edge {
    path: String,
    heads: (bool, bool),
}

/// Takes only the edges from the layout: its own boxes cannot carry a source line for each row.
#[derive(Default)]
struct Edges(Vec<Edge>);

impl RenderBackend for Edges {
    fn draw_arrow(
        &mut self,
        points: &[(Point, Point)],
        _: bool,
        heads: (bool, bool),
        _: &StyleAttr,
        _: Option<String>,
        _: &str,
    ) {
        let pair = |(a, b): &(Point, Point)| format!("{:.0} {:.0} {:.0} {:.0}", a.x, a.y, b.x, b.y);
        let [(start, exit), second, rest @ ..] = points else { unreachable!("an arrow has two ends") };
        let mut path = format!("M{:.0} {:.0}C{:.0} {:.0} {}", start.x, start.y, exit.x, exit.y, pair(second));
        path.extend(rest.iter().map(|point| format!("S{}", pair(point))));
        self.0.push(Edge { path, heads });
    }

    fn draw_rect(&mut self, _: Point, _: Point, _: &StyleAttr, _: Option<String>, _: Option<ClipHandle>) {}
    fn draw_line(&mut self, _: Point, _: Point, _: &StyleAttr, _: Option<String>) {}
    fn draw_circle(&mut self, _: Point, _: Point, _: &StyleAttr, _: Option<String>) {}
    fn draw_text(&mut self, _: Point, _: &str, _: &StyleAttr) {}

    fn create_clip(&mut self, _: Point, _: Point, _: usize) -> ClipHandle {
        0
    }
}
