//! The truth of `cfg` predicates.

use super::outline::{File, Tokens};
use crate::front::Invocation;
use crate::front::truth::Truth;
use std::collections::BTreeMap;
use std::env::consts::{ARCH, FAMILY, OS};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, PoisonError};

const DEEPEST_PREDICATE: usize = 64;

/// `name` or `name = "value"`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Setting {
    pub name: String,
    pub value: Option<String>,
}

impl std::fmt::Display for Setting {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.name)?;
        self.value.iter().try_for_each(|value| write!(f, "={value:?}"))
    }
}

impl Setting {
    /// Reads what `--cfg` takes and `--print cfg` gives.
    fn parse(text: &str) -> Self {
        let (name, value) = text.split_once('=').map_or((text, None), |(a, b)| (a, Some(b)));
        Self { name: name.to_owned(), value: value.and_then(string) }
    }

    /// Whether the target decides it, for every crate of the build alike.
    fn is_of_target(&self) -> bool {
        self.name.starts_with("target_") || matches!(&*self.name, "unix" | "windows" | "panic")
    }

    /// Whether a tool sets it with no argument to show for it.
    fn is_of_tool(&self) -> bool {
        matches!(&*self.name, "doc" | "doctest" | "miri" | "proc_macro")
    }

    /// Whether generated code should ask `cfg!`. The user's own settings are known from rustc's
    /// arguments, and naming a value that no target has could raise a lint that the user allowed.
    pub fn is_worth_confirming(&self, holds: bool) -> bool {
        let is_flag = self.value.is_none() && !self.name.starts_with("target_");
        (self.is_of_target() || self.is_of_tool()) && (holds || is_flag)
    }

    /// In the crate that is being compiled.
    pub fn truth(&self, invocation: &Invocation) -> Truth {
        if invocation.cfg.iter().any(|given| Self::parse(given) == *self) {
            return Truth::True;
        }
        if !self.is_of_target() {
            return (self.to_string() == "debug_assertions" && invocation.debug_assertions).into();
        }
        self.of_host(invocation).map(Truth::from).unwrap_or_else(|| {
            target_settings(invocation).map_or(Truth::Unknown, |all| all.contains(self).into())
        })
    }

    /// The commonest settings, where the target is the machine that the macro was built for.
    fn of_host(&self, invocation: &Invocation) -> Option<bool> {
        let is_cross = invocation.target_options.iter().any(|it| it.starts_with("--target"));
        let actual = match &*self.name {
            _ if is_cross => return None,
            "unix" | "windows" => return Some(self.name == FAMILY && self.value.is_none()),
            "target_os" => OS,
            "target_arch" => ARCH,
            "target_family" => FAMILY,
            "target_endian" if cfg!(target_endian = "little") => "little",
            "target_pointer_width" => &usize::BITS.to_string(),
            _ => return None,
        };
        Some(self.value.as_deref() == Some(actual))
    }
}

/// The value of a string literal.
pub fn string(literal: &str) -> Option<String> {
    match literal.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(plain) if !plain.contains(['\\', '"']) => Some(plain.to_owned()),
        _ => syn::parse_str::<syn::LitStr>(literal).ok().map(|literal| literal.value()),
    }
}

/// Asks the compiler, once.
fn target_settings(invocation: &Invocation) -> Option<Arc<[Setting]>> {
    type Answers = BTreeMap<Vec<String>, Option<Arc<[Setting]>>>;
    static ASKED: Mutex<Answers> = Mutex::new(BTreeMap::new());
    let ask = || {
        let usual = || PathBuf::from(std::env::var_os("RUSTC").unwrap_or("rustc".into()));
        let mut command = Command::new(invocation.compiler.clone().unwrap_or_else(usual));
        command.args(["--print", "cfg"]).args(&invocation.target_options).stdin(Stdio::null());
        let output = command.output().ok().filter(|output| output.status.success())?;
        Some(String::from_utf8(output.stdout).ok()?.lines().map(Setting::parse).collect())
    };
    let mut asked = ASKED.lock().unwrap_or_else(PoisonError::into_inner);
    asked.entry(invocation.target_options.clone()).or_insert_with(ask).clone()
}

pub fn evaluate(file: &File, predicate: &Tokens, truth_of: &impl Fn(Setting) -> Truth) -> Truth {
    evaluate_within(file, predicate, truth_of, DEEPEST_PREDICATE)
}

fn evaluate_within(
    file: &File,
    predicate: &Tokens,
    truth_of: &impl Fn(Setting) -> Truth,
    levels: usize,
) -> Truth {
    let at = predicate.start;
    if predicate.is_empty() || !file.is_word(at) || levels == 0 {
        return Truth::Unknown;
    }
    let setting = |value| truth_of(Setting { name: file.name(at).to_owned(), value });
    match (file.token(at), predicate.len(), file.group(at + 1)) {
        (truth @ ("true" | "false"), 1, _) => (truth == "true").into(),
        (_, 1, _) => setting(None),
        (_, 3, _) if file.token(at + 1) == "=" => {
            string(file.token(at + 2)).map_or(Truth::Unknown, |value| setting(Some(value)))
        }
        (operator, _, Some(list)) if list.end + 1 == predicate.end => {
            let parts = file.split(&list);
            let mut truths =
                parts.iter().map(|part| evaluate_within(file, part, truth_of, levels - 1));
            match operator {
                "all" => truths.min().unwrap_or(Truth::True),
                "any" => truths.max().unwrap_or(Truth::False),
                "not" if parts.len() == 1 => !truths.next().unwrap_or(Truth::Unknown),
                _ => Truth::Unknown,
            }
        }
        _ => Truth::Unknown,
    }
}

/// Whether code under this predicate may be compiled.
pub fn holds(predicate: &str, invocation: &Invocation) -> bool {
    File::new(PathBuf::new(), predicate.to_owned()).is_some_and(|file| {
        let all = file.split(&file.all());
        all.iter().all(|it| evaluate(&file, it, &|it| it.truth(invocation)) != Truth::False)
    })
}
