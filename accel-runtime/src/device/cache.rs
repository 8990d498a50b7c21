//! What has been learnt about shaders on an adapter, kept on disk from one run to the next.
//!
//! An entry is a file named by a hash of the adapter, its driver and the shader. It holds a checksum, and
//! then its bytes. Whatever is missing, damaged or cannot be written is done without.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Once};

use super::info::{DeviceInfo, DeviceKind};

/// Beyond this, the oldest entries go.
const MOST_BYTES: u64 = 64 << 20;

#[derive(Clone, Copy, Hash)]
pub(crate) enum Kind {
    Pipeline,
    Choice,
    Probe,
    Verdict,
}

pub(crate) struct Entry {
    path: PathBuf,
    key: u64,
}

const PREFIX: &str = "accel-";

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

fn key(device: &DeviceInfo, kind: Kind, subject: impl Hash) -> u64 {
    // Metal names no driver, since that is a part of the system.
    static SYSTEM: LazyLock<Option<Vec<u8>>> = LazyLock::new(|| {
        let version = "/System/Library/CoreServices/SystemVersion.plist";
        cfg!(target_os = "macos").then(|| fs::read(version).ok()).flatten()
    });
    hash((env!("CARGO_PKG_VERSION"), device.to_string(), &device.driver, &*SYSTEM, kind, subject))
}

fn folder(device: &DeviceInfo) -> Option<PathBuf> {
    let variable =
        |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    if let Some(folder) = variable("ACCEL_CACHE") {
        return (folder != Path::new("0")).then_some(folder);
    }
    let base = match std::env::consts::OS {
        // Its timings mean nothing, and it keeps no pipelines.
        _ if device.kind == DeviceKind::Software => None,
        "windows" => variable("LOCALAPPDATA"),
        "macos" => variable("HOME").map(|home| home.join("Library/Caches")),
        _ => variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(".cache"))),
    };
    base.filter(|base| base.is_absolute()).map(|base| base.join("accel"))
}

impl Entry {
    /// `None` if there is no cache.
    pub fn new(device: &DeviceInfo, kind: Kind, subject: impl Hash) -> Option<Self> {
        Some(Self::in_folder(&folder(device)?, key(device, kind, subject)))
    }

    fn in_folder(folder: &Path, key: u64) -> Self {
        Self { path: folder.join(format!("{PREFIX}{key:016x}")), key }
    }

    pub fn read(&self) -> Option<Vec<u8>> {
        let all = fs::read(&self.path).ok()?;
        let (checksum, bytes) = all.split_first_chunk()?;
        (u64::from_le_bytes(*checksum) == hash((self.key, bytes))).then(|| bytes.to_vec())
    }

    /// Two processes that write at once leave at worst a damaged entry.
    pub fn write(&self, bytes: &[u8]) {
        static TRIMMED: Once = Once::new();
        let Some(folder) = self.path.parent().filter(|folder| fs::create_dir_all(folder).is_ok())
        else {
            return;
        };
        TRIMMED.call_once(|| trim(folder, MOST_BYTES));
        _ = fs::write(&self.path, [&hash((self.key, bytes)).to_le_bytes(), bytes].concat());
    }
}

/// Leaves alone every file that is not named like an entry.
fn trim(folder: &Path, most_bytes: u64) {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten().filter_map(|file| {
        let name = file.file_name();
        let key = name.to_str()?.strip_prefix(PREFIX).filter(|key| key.len() == 16)?;
        let data = u64::from_str_radix(key, 16).ok().and(file.metadata().ok())?;
        Some((data.modified().ok()?, data.len().next_multiple_of(4096), file.path()))
    });
    let (mut entries, mut kept): (Vec<_>, _) = (entries.collect(), 0);
    entries.sort();
    for (_, bytes, path) in entries.into_iter().rev() {
        kept += bytes;
        if kept > most_bytes {
            _ = fs::remove_file(path);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_driver_or_shader_has_another_entry() {
        let key_of = |driver: &str, shader: &str| {
            let device = DeviceInfo {
                index: 0,
                name: "GPU".to_owned(),
                kind: DeviceKind::Discrete,
                backend: "vulkan",
                driver: driver.to_owned(),
                has_f64: true,
                has_int64: true,
            };
            key(&device, Kind::Verdict, shader)
        };
        assert_eq!(key_of("580.1", "a"), key_of("580.1", "a"));
        assert!(![key_of("580.2", "a"), key_of("580.1", "b")].contains(&key_of("580.1", "a")));
    }

    #[test]
    fn damaged_and_misplaced_entries_are_ignored_and_only_entries_are_trimmed() {
        let folder = std::env::temp_dir().join(format!("accel-cache-test-{}", std::process::id()));
        let [entry, other] = [1, 2].map(|key| Entry::in_folder(&folder, key));
        assert_eq!(entry.read(), None);
        entry.write(b"pipeline");
        assert_eq!(entry.read().unwrap(), b"pipeline");

        let whole = fs::read(&entry.path).unwrap();
        fs::write(&other.path, &whole).unwrap();
        assert_eq!(other.read(), None);
        for at in 0..whole.len() {
            let mut flipped = whole.clone();
            flipped[at] ^= 1;
            for damaged in [&flipped[..], &whole[..at]] {
                fs::write(&entry.path, damaged).unwrap();
                assert_eq!(entry.read(), None);
            }
        }

        fs::write(folder.join("accel-notes.txt"), "the user's").unwrap();
        trim(&folder, 4096);
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 2);
        assert!(folder.join("accel-notes.txt").exists());
        fs::remove_dir_all(folder).unwrap();
    }
}
