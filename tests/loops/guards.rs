//! Loops that give up on bad data. The arrays then hold what Rust would have left.

use crate::support::{as_written, observe, same_on_all_targets};
use accel::Target;

fn die(message: &str) -> ! {
    std::panic::resume_unwind(Box::new(message.to_owned()))
}

fn halved(value: u32) -> Result<u32, String> {
    if value == 7 {
        eprintln!("odd");
        return Err(format!("{value} is odd"));
    }
    value.checked_sub(1).map(|less| less / 2).ok_or_else(|| "zero".to_owned())
}

#[accel::kernels(strict)]
fn update(values: &[u32], out: &mut [u32]) -> Result<(), String> {
    for i in 0..values.len() {
        out[i] += 1;
        if values[i] == 3 {
            println!("at {i}");
            std::process::exit(1);
        }
        if values[i] == 5 {
            die(&format!("{} at {i}", out[i]));
        }
        out[i] += halved(values[i])?;
    }
    Ok(())
}

#[accel::kernels(strict)]
fn report(values: &[u32], out: &mut [u32]) -> Result<(), String> {
    for i in 0..values.len() {
        if values[i] < 8 {
            eprintln!("after {}", out[i - 1]);
            return Err(format!("{} at {i}", values[i]));
        }
        out[i] += values[i];
    }
    Ok(())
}

#[test]
fn a_guard_may_print_and_exit_or_return_an_error() {
    type Loop = fn(&[u32], &mut [u32]) -> Result<(), String>;
    for (name, each) in [("update", update as Loop), ("report", report)] {
        let run = |bad: u32| {
            let (mut values, mut out): (Vec<_>, _) = ((10..1010).collect(), vec![9; 1000]);
            (values[400], values[700]) = (bad, bad);
            let call = std::panic::AssertUnwindSafe(|| each(&values, &mut out));
            let outcome = std::panic::catch_unwind(call).map_err(|it| it.downcast::<String>().ok());
            (outcome, out)
        };
        assert_eq!(same_on_all_targets(&[name], || run(99)).0, Ok(Ok(())));
        for (bad, target) in
            [(0, Target::Gpu), (5, Target::Gpu), (7, Target::Gpu), (7, Target::Cpu)]
        {
            assert_eq!(observe(target, || run(bad)).0, as_written(|| run(bad)));
        }
    }
}

#[test]
fn the_iterations_before_a_guard_are_the_kernels() {
    #[accel::kernels(strict)]
    fn add(values: &[u32], out: &mut [u32]) {
        for i in 0..values.len() {
            out[i] += values[i];
            if out[i] < 15 {
                eprintln!("at {i}");
                die(&format!("{} after {}", out[i], out[i - 1]));
            }
            out[i] *= 2;
        }
    }
    same_on_all_targets(&["add"], || {
        let (mut values, mut out): (Vec<_>, _) = ((10..1010).collect(), vec![9; 1000]);
        (values[400], values[700]) = (1, 2);
        let call = std::panic::AssertUnwindSafe(|| add(&values, &mut out));
        (std::panic::catch_unwind(call).unwrap_err().downcast::<String>().unwrap(), out)
    });
}
