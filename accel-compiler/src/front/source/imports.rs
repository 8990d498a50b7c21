//! `use` declarations, flattened to one name or glob each.

use super::{Crate, ItemId, ItemKind, Scope, ScopeId};
use syn::UseTree;
use syn::ext::IdentExt;

pub struct Import {
    pub item: ItemId,
    /// `None` for a glob.
    pub name: Option<String>,
    pub path: Vec<String>,
    /// Whether the path starts with `::`.
    pub is_external: bool,
}

impl Crate<'_> {
    pub(super) fn imports<'s>(&self, id: ScopeId, scope: &'s Scope) -> &'s [Import] {
        scope.imports.get_or_init(|| {
            let mut imports = Vec::new();
            for (position, (file, item)) in scope.items.iter().enumerate() {
                if item.kind == ItemKind::Use
                    && let Ok(parsed) = syn::parse_str::<syn::ItemUse>(file.text_of(&item.tokens))
                {
                    let item = ItemId { scope: id, position };
                    let is_external = parsed.leading_colon.is_some();
                    flatten(&parsed.tree, Vec::new(), &mut |name, path| {
                        imports.push(Import { item, name, path, is_external });
                    });
                }
            }
            imports
        })
    }
}

fn flatten(
    tree: &UseTree,
    mut path: Vec<String>,
    found: &mut impl FnMut(Option<String>, Vec<String>),
) {
    let (last, rename) = match tree {
        UseTree::Path(step) => {
            path.push(step.ident.unraw().to_string());
            return flatten(&step.tree, path, found);
        }
        UseTree::Group(group) => {
            return group.items.iter().for_each(|tree| flatten(tree, path.clone(), found));
        }
        UseTree::Glob(_) => return found(None, path),
        UseTree::Name(name) => (&name.ident, None),
        UseTree::Rename(rename) => (&rename.ident, Some(rename.rename.unraw().to_string())),
    };
    if last != "self" || path.is_empty() {
        path.push(last.unraw().to_string());
    }
    found(rename.or_else(|| path.last().cloned()), path);
}
