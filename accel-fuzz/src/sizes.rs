//! Functions that are long in one way or another, on either side of the compiler's limits.

use std::fs;
use std::process::Command;

use anyhow::Result;
use serde_json::Value;

use crate::Toolchain;
use crate::toolchain::{list, succeed};

/// What makes a function long.
#[derive(Clone, Copy, Debug)]
pub enum Shape {
    /// Arms of a `match`, each of which stores.
    Arms,
    /// The same with `else if`.
    Branches,
    /// `else if` in a helper that has no attribute.
    Helper,
    /// Terms of one sum.
    Terms,
    /// `let`s that each use the one before.
    Steps,
    /// Loops of several kinds, one after another.
    Loops,
}

impl Shape {
    /// The items that its function needs, and the function's body.
    fn code(self, length: usize) -> [String; 2] {
        let all = |part: &dyn Fn(usize) -> String| (0..length).map(part).collect::<String>();
        let each = |body: String| format!("{DIRECTIVE} for i in 0..y.len() {{ {body} }}");
        let body = match self {
            Self::Arms => each(format!(
                "match x[i] {{ {} _ => {{}} }}",
                all(&|k| format!("{k} => y[i] = x[i] / 3 + {k},\n"))
            )),
            Self::Branches => {
                each(all(&|k| format!("if x[i] == {k} {{ y[i] = {k} }} else\n")) + "{ y[i] = 1 }")
            }
            Self::Helper => {
                let chain = all(&|k| format!("if x == {k} {{ {} }} else\n", k ^ 5));
                let helper = format!("fn helper(x: u32) -> u32 {{ {chain} {{ 1 }} }}");
                return [helper, each("y[i] = helper(x[i]);".to_owned())];
            }
            Self::Terms => each(format!("y[i] = x[i] {};", all(&|k| format!("+ {k}\n")))),
            Self::Steps => each(format!(
                "let t = x[i]; {} y[i] = t;",
                all(&|k| format!("let t = (t ^ {k}).wrapping_mul(3);\n"))
            )),
            Self::Loops => all(&|k| LOOPS[k % LOOPS.len()].replace('K', &k.to_string())),
        };
        [String::new(), body]
    }
}

/// It must go even where the body is never parsed.
const DIRECTIVE: &str = "#[accel(gpu_if(true))]";

const LOOPS: [&str; 5] = [
    "for i in 0..y.len() { y[i] ^= x[i] + K; }\n",
    "let mut made: Vec<u32> = y.iter().map(|v| v % 1000).collect();\n",
    "for v in x { if v % 3 == 0 { made.push(v + K); } }\n",
    "let most = made.iter().max().unwrap(); y[1] ^= *most;\n",
    "let mut sum = 0; for v in &made { sum += v; } y[0] ^= sum;\n",
];

/// Builds each function with and without the attribute, and compares them on each target. Gives each
/// one's verdicts, and how often its kernels ran on the GPU.
///
/// # Errors
/// If they do not build without warnings, or the results differ.
pub fn run(toolchain: &Toolchain, functions: &[(Shape, usize)]) -> Result<Vec<(String, u64)>> {
    let (mut modules, mut calls) = (String::new(), String::new());
    for (number, (shape, length)) in functions.iter().enumerate() {
        let [items, body] = shape.code(*length);
        let plain = body.replace(DIRECTIVE, "");
        modules += &format!(
            "mod m{number} {{ {items}
                #[accel::kernels(report)]
                pub fn f{number}(y: &mut [u32], x: &[u32]) {{ {body} }}
                pub fn plain(y: &mut [u32], x: &[u32]) {{ {plain} }}
            }}"
        );
        calls += &format!("compare(m{number}::f{number}, m{number}::plain);");
    }
    let source = format!(
        "{modules}
        fn compare(annotated: fn(&mut [u32], &[u32]), plain: fn(&mut [u32], &[u32])) {{
            let x: Vec<u32> = (0..2000).collect();
            for target in [accel::Target::Cpu, accel::Target::Gpu] {{
                let (mut found, mut expected) = (vec![7; x.len()], vec![7; x.len()]);
                accel::with_target(target, || annotated(&mut found, &x));
                plain(&mut expected, &x);
                assert!(found == expected);
            }}
        }}
        fn main() {{ {calls} print!(\"{{}}\", accel::__private::profile_json()); }}"
    );
    let [file, program] = ["main.rs", "long"].map(|name| toolchain.folder.path().join(name));
    fs::write(&file, source)?;
    let built = succeed(toolchain.rustc().arg("-Dwarnings").arg(file).arg("-o").arg(&program))?;
    let profile: Value = serde_json::from_slice(&succeed(&mut Command::new(program))?.stdout)?;
    let reports = String::from_utf8(built.stderr)?;
    let outcomes = reports.split("accel: `").skip(1).map(|report| {
        let is_own = |own: &&Value| own["name"].as_str() == report.split('`').next();
        let kernels =
            list(&profile["functions"]).filter(is_own).flat_map(|own| list(&own["kernels"]));
        (report.to_owned(), kernels.filter_map(|kernel| kernel["runs"]["gpu"].as_u64()).sum())
    });
    Ok(outcomes.collect())
}
