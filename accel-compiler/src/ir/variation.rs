//! Sets `varies_in` for statements that were built outside their loops and then moved in.

use super::{For, Label, Nest, Op, Stmt};

impl Nest {
    pub fn find_variation(&mut self) {
        let body = std::mem::take(&mut self.body);
        self.vary(&body, &[]);
        self.body = body;
    }

    /// `loops` are those around the block, outermost first.
    fn vary(&mut self, block: &[Stmt], loops: &[Label]) {
        for statement in block {
            match *statement {
                Stmt::Let(value) => {
                    let operands = self.op(value).operands();
                    let is_read = matches!(self.op(value), Op::Read(_) | Op::Load(_));
                    let changes =
                        |label| operands.iter().any(|&it| self.values[it].varies_in == Some(label));
                    let innermost = loops.iter().copied().rfind(|&label| is_read || changes(label));
                    self.values[value].varies_in = innermost;
                }
                Stmt::For(For { label, ref body, .. }) | Stmt::Loop(label, ref body) => {
                    self.vary(body, &[loops, &[label]].concat());
                }
                _ => statement.blocks().into_iter().for_each(|inner| self.vary(inner, loops)),
            }
        }
    }
}
