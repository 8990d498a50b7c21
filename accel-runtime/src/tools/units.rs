//! Quantities as people read them.

pub(super) fn seconds(seconds: f64) -> String {
    if seconds == 0.0 {
        return "0".to_owned();
    }
    let units = [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs")];
    let (size, unit) = units.into_iter().find(|&(size, _)| seconds >= size).unwrap_or((1e-9, "ns"));
    let count = seconds / size;
    let decimals = usize::from(count < 100.0) + usize::from(count < 10.0);
    format!("{count:.decimals$} {unit}")
}

pub(super) fn rate(bytes: u64, seconds: f64) -> String {
    match bytes as f64 / seconds / 1e9 {
        rate if bytes > 0 && rate.is_finite() => format!("{rate:.2} GB/s"),
        _ => String::new(),
    }
}

pub(super) fn size(bytes: u64) -> String {
    match bytes.max(1).ilog2() as usize / 10 {
        0 => format!("{bytes} B"),
        power => {
            let unit = ["KiB", "MiB", "GiB", "TiB", "PiB", "EiB"][power - 1];
            format!("{:.1} {unit}", bytes as f64 / (1u64 << (10 * power)) as f64)
        }
    }
}
