//! Compares what the macro read in the crate's source with what rustc compiled.

/// The reason beside the first check that failed.
#[inline]
pub fn first_guard_failure<const N: usize>(
    checks: [(bool, &'static str); N],
) -> Option<&'static str> {
    checks.into_iter().find(|(holds, _)| !holds).map(|(_, reason)| reason)
}

/// Whether the full path `name` is `path`, such as `::shapes::area`, in the crate of `module`.
#[inline]
pub fn has_path(name: &str, module: &str, path: &str) -> bool {
    name.strip_suffix(path) == module.split("::").next()
}
