//! Compares what the macro read in the crate's source with what rustc compiled.

/// Whether the full path `name` is `path`, such as `::shapes::area`, in the crate of `module`.
#[inline(never)]
pub const fn has_path(name: &str, module: &str, path: &str) -> bool {
    let (name, module, path) = (name.as_bytes(), module.as_bytes(), path.as_bytes());
    let mut krate = 0;
    while krate < module.len() && module[krate] != b':' {
        krate += 1;
    }
    if name.len() != krate + path.len() {
        return false;
    }
    let mut at = 0;
    while at < name.len() && name[at] == if at < krate { module[at] } else { path[at - krate] } {
        at += 1;
    }
    at == name.len()
}

#[cfg(test)]
mod tests {
    use super::has_path;

    #[test]
    fn a_path_is_compared_within_its_crate() {
        assert!(has_path("app::shapes::area", "app::main", "::shapes::area"));
        assert!(has_path("app", "app", ""));
        assert!(!has_path("lib::shapes::area", "app::main", "::shapes::area"));
        assert!(!has_path("app::shapes::arch", "app", "::shapes::area"));
        assert!(!has_path("app::more::shapes::area", "app", "::shapes::area"));
    }
}
