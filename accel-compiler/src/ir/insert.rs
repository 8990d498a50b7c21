//! Adds statements to a nest that keeps its values and labels, as it must once a kernel refers to them.

use super::{Block, Builder, For, Label, Nest, Stmt, edit_blocks};

impl Nest {
    /// Statements whose values are all new, so that they can go anywhere among the old.
    pub fn block_of(&mut self, build: impl FnOnce(&mut Builder)) -> Block {
        let mut ir = Builder::new(std::mem::take(self));
        ir.open();
        build(&mut ir);
        let block = ir.close();
        *self = ir.nest;
        block
    }

    /// Puts what `build` makes before each statement of the body, or in its place where that returns true.
    pub fn insert(&mut self, mut build: impl FnMut(&mut Builder, &Stmt) -> bool) {
        let mut body = std::mem::take(&mut self.body);
        edit_blocks(&mut body, &mut |block| {
            for statement in std::mem::take(block) {
                let mut is_replaced = false;
                block.extend(self.block_of(|ir| is_replaced = build(ir, &statement)));
                block.extend((!is_replaced).then_some(statement));
            }
        });
        self.body = body;
        self.find_variation();
    }

    /// Sets `varies_in` for statements that were built outside their loops and then moved in.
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
                    let is_read = self.op(value).cell().is_some();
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
