//! The model of `glam` follows its default build for x86-64. This says where another build parts
//! from that.

use super::ids::ItemId;
use super::{Crate, ItemKind};
use crate::front::library::Library;

/// Each set of instructions has its own code for these.
const VECTORISED: [&str; 8] =
    ["Vec3A", "Vec4", "BVec3A", "BVec4A", "Quat", "Mat2", "Mat3A", "Mat4"];
/// On vectors, these work on each element alike in every build.
const ELEMENTWISE: &str = "new splat add sub mul div add_assign sub_assign mul_assign div_assign \
    clone default from plus minus times over from_array to_array extend truncate index index_mut eq";
/// Nor do these assert anything.
const UNCHECKED: &str = "abs ceil cross distance distance_squared dot element_sum floor fract \
    length length_squared lerp max max_element min min_element neg normalize_or_zero recip rem \
    round select signum sum trunc";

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
        let is_swizzle = name.chars().all(|letter| "xyzw".contains(letter));
        if header.is_empty() || is_swizzle || is_among(ELEMENTWISE) {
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

#[cfg(test)]
mod tests {
    use crate::front::Invocation;
    use crate::front::source::{Crate, Meaning, Namespace};

    /// Which of some methods are refused for a build with this file and these strings.
    fn refused(source: &str, metadata: &str) -> Vec<&'static str> {
        let name = format!("accel-glam-{}-{}-{}", std::process::id(), source.len(), metadata.len());
        let folder = std::env::temp_dir().join(name);
        std::fs::create_dir_all(&folder).unwrap();
        let listing = format!("glam: {}\n", folder.join(source).display());
        let manifest = "[package]\nversion = \"0.30.9\"";
        for (name, text) in
            [("glam.d", &*listing), ("libglam.rmeta", metadata), ("Cargo.toml", manifest)]
        {
            std::fs::write(folder.join(name), text).unwrap();
        }
        let externs = vec![("glam".to_owned(), folder.join("libglam.rmeta"))];
        let invocation = Invocation { externs, ..Invocation::default() };
        let krate = Crate::new(&invocation);
        let mut methods = vec!["Vec3::round", "Vec3::normalize", "Vec4::splat", "Vec4::round"];
        methods.retain(|method| {
            let path = syn::parse_str(&format!("::glam::{method}")).unwrap();
            let user = krate.unread_scope();
            let (Meaning::Item(ty), _) = krate.resolve(user, &path, Namespace::Values) else {
                panic!("the model has no `{method}`");
            };
            let mut impls = krate.impls("impl", Some(ty), &[], user).into_iter();
            let function = impls.find_map(|id| krate.member(id, &method[6..]).found());
            krate.departure_from_model(function.unwrap(), false).is_some()
        });
        std::fs::remove_dir_all(folder).unwrap();
        methods
    }

    #[test]
    fn other_builds_lose_only_what_may_differ() {
        assert_eq!(refused("sse2/vec4.rs", ""), [""; 0]);
        assert_eq!(refused("scalar/vec4.rs", ""), ["Vec4::round"]);
        assert_eq!(
            refused("sse2/vec4.rs", "assertion failed: rhs.is_normalized()"),
            ["Vec3::normalize"]
        );
    }
}
