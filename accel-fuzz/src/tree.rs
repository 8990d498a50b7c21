//! The tree of a generated program: text, with the parts marked that can be removed or replaced.

use std::collections::HashMap;

use crate::ty::Ty;

#[derive(Clone)]
pub enum Node {
    Text(String),
    Sequence(Vec<Node>),
    /// Any expression of this type can take its place. It can be the receiver of a method.
    Expression(Ty, Box<Node>),
    /// Statements or items, each of which might be left out.
    Lines(Vec<Node>),
    /// A loop that is counted under the name of its kind.
    Loop(&'static str, Box<Node>),
}

/// Joins nodes and format strings.
macro_rules! code {
    (@ $text:literal) => { $crate::tree::Node::Text(std::fmt::format(format_args!($text))) };
    (@ $node:expr) => { $node };
    ($($part:expr),+ $(,)?) => { $crate::tree::Node::Sequence(vec![$(code!(@ $part)),+]) };
}
pub(crate) use code;

pub fn block(statements: Vec<Node>) -> Node {
    code!["{{\n", Node::Lines(statements), "}}"]
}

/// A way to make a program smaller.
#[derive(Clone, Copy)]
pub enum Edit<'a> {
    Remove,
    Constant(Ty),
    Hoist(&'a Node),
}

/// Edits by the address of the node that they replace.
pub type Edits<'a> = HashMap<*const Node, Edit<'a>>;

#[derive(Default)]
pub struct Printed {
    pub text: String,
    /// The kind, first line and last line of each loop.
    pub loops: Vec<(&'static str, u32, u32)>,
    newlines: u32,
    depth: usize,
}

impl Node {
    pub fn children(&self) -> &[Node] {
        match self {
            Self::Text(_) => &[],
            Self::Sequence(nodes) | Self::Lines(nodes) => nodes,
            Self::Expression(_, node) | Self::Loop(_, node) => std::slice::from_ref(node),
        }
    }

    pub fn print(&self, edits: &Edits) -> Printed {
        let mut printed = Printed::default();
        printed.node(self, edits);
        printed
    }
}

impl Printed {
    fn node(&mut self, node: &Node, edits: &Edits) {
        match (edits.get(&std::ptr::from_ref(node)), node) {
            (Some(Edit::Remove), _) => {}
            (Some(Edit::Constant(ty)), _) => self.write(&ty.literal(1)),
            (Some(Edit::Hoist(inner)), _) => self.node(inner, edits),
            (None, Node::Text(text)) => self.write(text),
            (None, Node::Lines(lines)) => {
                for line in lines {
                    self.node(line, edits);
                    if !self.text.is_empty() && !self.text.ends_with('\n') {
                        self.write("\n");
                    }
                }
            }
            (None, Node::Loop(kind, inner)) => {
                let first = self.newlines + 1;
                self.node(inner, edits);
                self.loops.push((kind, first, self.newlines + 1));
            }
            (None, _) => node.children().iter().for_each(|child| self.node(child, edits)),
        }
    }

    /// Indents by the braces that are open.
    fn write(&mut self, text: &str) {
        for character in text.chars() {
            self.depth -= usize::from(character == '}');
            if self.text.ends_with('\n') {
                self.text.push_str(&"    ".repeat(self.depth));
            }
            self.depth += usize::from(character == '{');
            self.newlines += u32::from(character == '\n');
            self.text.push(character);
        }
    }
}
