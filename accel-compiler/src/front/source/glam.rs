//! The model of `glam` follows its default build for x86-64. This says where another build parts
//! from that.

use super::{Crate, ItemId, ItemKind};
use crate::front::library::Library;

/// Each set of instructions has its own code for these.
const VECTORISED: [&str; 8] =
    ["Vec3A", "Vec4", "BVec3A", "BVec4A", "Quat", "Mat2", "Mat3A", "Mat4"];
/// On vectors, these work on each element alike in every build.
const ELEMENTWISE: &str = "new splat add sub mul div add_assign sub_assign mul_assign div_assign \
    clone default from from_array to_array extend truncate index index_mut eq";
/// Nor do these assert anything.
const UNCHECKED: &str = "abs cross distance distance_squared dot floor length length_squared lerp \
    max min neg sum";

fn has_sse2(library: &Library) -> bool {
    library.sources.iter().any(|path| path.ends_with("sse2/vec4.rs"))
}

/// Under `glam-assert`, the messages are among the strings of its functions.
fn has_assertions(library: &Library) -> bool {
    library.has_text("failed: rhs.is_normalized()")
}

impl Crate<'_> {
    /// Why a function of the model may not do what the compiled crate does.
    pub fn departure_from_model(&self, function: ItemId, caller_is_model: bool) -> Option<String> {
        (self.model_name(function.scope)? == "glam").then_some(())?;
        (self.kind(function) == ItemKind::Function).then_some(())?;
        let library = self.invocation.library(&self.crate_name(function.scope)?)?;
        let header: Vec<_> = self.owner(function.scope).map_or(Vec::new(), |owner| {
            self.with_item(owner, |file, item| {
                let end = item.body.as_ref().map_or(item.tokens.end, |body| body.start);
                file.words(&(item.tokens.start..end)).map(str::to_owned).collect()
            })
        });
        let name = self.name(function);
        let is_on_vectors =
            !header.iter().any(|word| word.contains("Mat") || word.contains("Quat"));
        let is_among = |list: &str| is_on_vectors && list.split(' ').any(|other| other == name);
        if is_among(ELEMENTWISE) {
            return None;
        }
        if header.iter().any(|word| VECTORISED.contains(&&**word)) && !has_sse2(&library) {
            return Some(format!(
                "`glam` is built without SSE2, so its `{name}` may give other results"
            ));
        }
        (!caller_is_model && !is_among(UNCHECKED) && has_assertions(&library))
            .then(|| format!("`glam` is built with assertions, which its `{name}` may make"))
    }
}
