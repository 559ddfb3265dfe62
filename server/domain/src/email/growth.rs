//! Runs the HTML parser without keeping its tree, to refuse markup that would take it too much time or memory.

use std::{borrow::Cow, cell::Cell, rc::Rc};

use html5ever::{
    Attribute, QualName,
    interface::{ElementFlags, NodeOrText, QuirksMode, TreeSink},
    local_name, ns,
    tendril::{StrTendril, TendrilSink},
};

/// The parser's time grows with the square of the nesting.
const DEEPEST_NESTING: usize = 256;
/// The count's own handle, and the parser's document, root and context.
const ALWAYS_HELD: usize = 4;
/// The parser repeats each formatting tag that was left open in every later paragraph.
const ROOM_FOR_REPEATS: usize = 256 << 10;
const CHECKED_EVERY: usize = 1024;

pub fn check(html: &str) -> Result<(), String> {
    let context = QualName::new(None, ns!(html), local_name!("div"));
    let mut parser = html5ever::parse_fragment(Meter::default(), Default::default(), context, Vec::new(), false);
    let mut rest = html;
    while !rest.is_empty() {
        let (piece, later) = rest.split_at(rest.ceil_char_boundary(CHECKED_EVERY));
        parser.process(piece.into());
        let meter = &parser.tokenizer.sink.sink;
        if meter.most_open.get() > DEEPEST_NESTING + ALWAYS_HELD {
            return Err(format!("Close each element, and nest them at most {DEEPEST_NESTING} deep."));
        }
        if meter.bytes_of_tags.get() > 2 * html.len() + ROOM_FOR_REPEATS {
            return Err("Close each <a>, <b>, <font> and the like in the paragraph that opens it.".to_owned());
        }
        rest = later;
    }
    Ok(())
}

#[derive(Default)]
struct Meter {
    /// Each node shares this, and only the parser holds nodes, so its count is of the open ones.
    open: Rc<()>,
    most_open: Cell<usize>,
    bytes_of_tags: Cell<usize>,
}

type Node = Rc<(QualName, Rc<()>)>;

impl Meter {
    fn nameless(&self) -> Node {
        Rc::new((QualName::new(None, ns!(), local_name!("")), self.open.clone()))
    }
}

impl TreeSink for Meter {
    type Handle = Node;
    type Output = ();
    type ElemName<'a> = &'a QualName;

    fn create_element(&self, name: QualName, attributes: Vec<Attribute>, _: ElementFlags) -> Node {
        let written: usize = attributes.iter().map(|each| 1 + each.name.local.len() + each.value.len()).sum();
        self.bytes_of_tags.update(|bytes| bytes + "<>".len() + name.local.len() + written);
        let node = Rc::new((name, self.open.clone()));
        self.most_open.update(|most| most.max(Rc::strong_count(&self.open)));
        node
    }

    fn elem_name<'a>(&'a self, node: &'a Node) -> &'a QualName {
        &node.0
    }

    fn same_node(&self, one: &Node, other: &Node) -> bool {
        Rc::ptr_eq(one, other)
    }

    fn get_document(&self) -> Node {
        self.nameless()
    }

    fn get_template_contents(&self, _: &Node) -> Node {
        self.nameless()
    }

    fn create_comment(&self, _: StrTendril) -> Node {
        self.nameless()
    }

    fn create_pi(&self, _: StrTendril, _: StrTendril) -> Node {
        self.nameless()
    }

    fn finish(self) {}
    fn parse_error(&self, _: Cow<'static, str>) {}
    fn set_quirks_mode(&self, _: QuirksMode) {}
    fn append(&self, _: &Node, _: NodeOrText<Node>) {}
    fn append_before_sibling(&self, _: &Node, _: NodeOrText<Node>) {}
    fn append_based_on_parent_node(&self, _: &Node, _: &Node, _: NodeOrText<Node>) {}
    fn append_doctype_to_document(&self, _: StrTendril, _: StrTendril, _: StrTendril) {}
    fn add_attrs_if_missing(&self, _: &Node, _: Vec<Attribute>) {}
    fn remove_from_parent(&self, _: &Node) {}
    fn reparent_children(&self, _: &Node, _: &Node) {}
}
