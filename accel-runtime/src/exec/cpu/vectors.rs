//! Runs a task with the widest vectors that this CPU has. No result depends on their width.

/// Returns what an unsafe function gives that is always inlined, from a copy compiled for the vectors of the
/// task, which is its first argument, or for the widest kind that is named. Under `by_width`, its const parameter
/// is the number of `f32`s in two vectors. The copies are compiled `apart`, in the unit that is named.
#[doc(hidden)]
#[macro_export]
macro_rules! __widest {
    ($unit:ident Avx2, $run:ident $parameters:tt) => {
        $crate::__widest!(@ $unit $parameters $run; Avx2 "avx2,fma" $run)
    };
    ($unit:ident Avx512, $run:ident $parameters:tt) => {
        $crate::__widest!(@all $unit $parameters $run, $run, $run)
    };
    ($unit:ident Avx512, $run:ident $parameters:tt by_width) => {
        $crate::__widest!(@all $unit $parameters $run::<8>, $run::<16>, $run::<32>)
    };
    (@all $unit:ident $parameters:tt $baseline:expr, $avx2:expr, $avx512:expr) => {
        $crate::__widest!(@ $unit $parameters $baseline; Avx512 "avx2,fma,avx512f,avx512bw,avx512dq,avx512vl" $avx512; Avx2 "avx2,fma" $avx2)
    };
    (@ $unit:ident ($($name:ident: $ty:ty),*) $baseline:expr) => {
        ($crate::__apart!($unit #[inline(never)] ($($name: $ty),*) { unsafe { $baseline($($name),*) } }))($($name),*)
    };
    (@ $unit:ident ($task:ident: $of:ty $(, $name:ident: $ty:ty)*) $baseline:expr; $kind:ident $features:literal $run:expr $(; $($rest:tt)*)?) => {{
        #[cfg(target_arch = "x86_64")]
        if $task.may_use($crate::generated::Vectors::$kind) {
            let __wide = $crate::__apart!($unit #[target_feature(enable = $features)] ($task: $of $(, $name: $ty)*) {
                unsafe { $run($task $(, $name)*) }
            });
            return __wide($task $(, $name)*);
        }
        $crate::__widest!(@ $unit ($task: $of $(, $name: $ty)*) $baseline $(; $($rest)*)?)
    }};
}

/// Folds a loop's accumulators in a fixed tree. Their number is a power of two.
#[inline(always)]
pub fn fold_lanes<T: Copy, const N: usize>(mut lanes: [T; N], combine: impl Fn(T, T) -> T) -> T {
    let mut half = N / 2;
    while half > 0 {
        for lane in 0..half {
            lanes[lane] = combine(lanes[lane], lanes[lane + half]);
        }
        half /= 2;
    }
    lanes[0]
}
