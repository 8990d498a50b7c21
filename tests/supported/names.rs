//! Names that mean something other than they seem to. `accel-fuzz names` combines many more.

#![allow(dead_code, non_local_definitions, reason = "the wrong choices are the subject")]

use crate::limits::same;
use crate::same_everywhere;

same_everywhere! {
    a_method_from_an_imported_macro the_latest_of_two_macros impls_in_odd_places
    a_blanket_impl_whose_bound_fails a_fragment_that_is_passed_on a_type_that_a_message_fixes
    the_place_comes_first_when_adding_a_reference a_ref_mut_goes_through_deref_mut
    a_copy_is_not_cloned_field_by_field a_plain_clone_in_fill an_overridden_ne_called_directly
}

/// Each must give rustc's answer, which a kernel would miss.
macro_rules! answers {
    ($($name:ident $expected:expr;)*) => {$(
        #[test]
        fn $name() {
            assert_eq!(same(|| cases::$name()[3]), Ok($expected));
        }
    )*};
}

answers! {
    std_comes_before_a_polyfill 6;
    an_overridden_ne_within_a_tuple 1;
    a_closure_that_unread_code_calls 44;
    a_type_that_only_another_loop_takes 44;
    a_type_that_dead_code_fixes 44;
    a_clone_that_is_no_copy 7;
    a_deref_mut_that_counts 4;
}

#[accel::kernels]
mod cases {
    use std::hint::black_box;

    mod macros {
        macro_rules! priced {
            ($t:ty) => {
                impl $t {
                    fn cost(&self) -> u32 {
                        self.0 * 2
                    }
                }
            };
        }
        pub(crate) use priced;
    }
    use macros::priced as with_price;

    trait Cost {
        fn cost(&self) -> u32 {
            1
        }
    }

    struct Road(u32);
    struct Rail(u32);
    struct Ferry(u32);
    struct Lift(u32);
    impl Cost for Road {}
    impl Cost for Rail {}
    impl Cost for Ferry {}
    impl Cost for Lift {}
    with_price!(Road);

    pub fn a_method_from_an_imported_macro() -> Vec<u32> {
        (0..99).map(|x| Road(x).cost()).collect()
    }

    const _: () = {
        use Rail as Track;
        impl Track {
            fn cost(&self) -> u32 {
                self.0 + 10
            }
        }
    };

    fn elsewhere() {
        #[cfg(any(target_env = "gnu", not(target_env = "gnu")))]
        impl Ferry {
            fn cost(&self) -> u32 {
                self.0 + 200
            }
        }
    }

    #[cfg_attr(not(miri), cfg(target_has_atomic = "8"), cfg(false))]
    impl Lift {
        fn cost(&self) -> u32 {
            3000
        }
    }

    pub fn impls_in_odd_places() -> Vec<u32> {
        (0..99).map(|x| Rail(x).cost() + Ferry(x).cost() + Lift(x).cost()).collect()
    }

    macro_rules! scale {
        ($e:expr) => {
            $e * 2
        };
    }
    fn doubled(x: u32) -> u32 {
        scale!(x + 1)
    }
    macro_rules! scale {
        (1) => {
            0
        };
        ($e:expr) => {
            $e * 3
        };
    }
    macro_rules! relay {
        ($e:expr) => {
            scale!($e)
        };
    }

    pub fn the_latest_of_two_macros() -> Vec<u32> {
        (0..99).map(|x| doubled(x) + 100 * scale!(x + 1)).collect()
    }

    pub fn a_fragment_that_is_passed_on() -> Vec<u32> {
        (0..99).map(|x| x + relay!(1) + scale!(1)).collect()
    }

    trait Exact: Sized {
        fn grade(self) -> u32 {
            1
        }
    }
    impl<T: Ord + Copy> Exact for T {}
    trait Rough {
        fn grade(&self) -> u32 {
            20
        }
    }
    impl Rough for f32 {}

    pub fn a_blanket_impl_whose_bound_fails() -> Vec<u32> {
        (0..99u32).map(|x| x.grade() + (x as f32).grade()).collect()
    }

    trait Polyfill {
        fn saturating_sub_signed(self, other: i32) -> u32;
    }
    impl Polyfill for u32 {
        fn saturating_sub_signed(self, other: i32) -> u32 {
            self.saturating_sub(other as u32)
        }
    }

    pub fn std_comes_before_a_polyfill() -> Vec<u32> {
        (0..99u32).map(|x| x.saturating_sub_signed(-3)).collect()
    }

    struct Odd(u32);
    #[allow(clippy::partialeq_ne_impl, reason = "that is the trap")]
    impl PartialEq for Odd {
        fn eq(&self, other: &Self) -> bool {
            self.0 == other.0
        }
        fn ne(&self, _: &Self) -> bool {
            true
        }
    }

    pub fn an_overridden_ne_within_a_tuple() -> Vec<u32> {
        (0..99).map(|x| ((0, Odd(x)) != (0, Odd(3))) as u32).collect()
    }

    pub fn an_overridden_ne_called_directly() -> Vec<bool> {
        (0..99).map(|x| Odd(x) != Odd(3)).collect()
    }

    fn byte(x: u8) -> u8 {
        x
    }

    pub fn a_type_that_a_message_fixes() -> Vec<u32> {
        let shifted = |x: u32| {
            let base = 150;
            assert!(x < 1000, "{}", byte(base));
            (base << 1) as u32 + x
        };
        (0..99).map(shifted).collect()
    }

    pub fn a_closure_that_unread_code_calls() -> Vec<u32> {
        let base = || 150;
        black_box(String::from_utf8(Vec::from_iter([base()])).is_ok());
        (0..99).map(|_| (base() << 1) as u32).collect()
    }

    pub fn a_type_that_only_another_loop_takes() -> Vec<u32> {
        let base = || 150;
        let bytes = (0..base()).collect();
        black_box(String::from_utf8(bytes).is_ok());
        (0..99).map(|_| (base() << 1) as u32).collect()
    }

    pub fn a_type_that_dead_code_fixes() -> Vec<u32> {
        let shifted = |_| {
            let base = 150;
            if false {
                _ = std::process::ExitCode::from(base);
            }
            (base << 1) as u32
        };
        (0..99).map(shifted).collect()
    }

    fn next(counter: &mut usize) -> usize {
        *counter += 1;
        *counter
    }

    #[allow(clippy::op_ref, reason = "that is the trap")]
    pub fn the_place_comes_first_when_adding_a_reference() -> Vec<usize> {
        let sum = |x: usize| {
            let (mut cells, mut counter) = ([x; 3], 0);
            cells[next(&mut counter)] += &next(&mut counter);
            cells[1] * 100 + cells[2]
        };
        (0..99).map(sum).collect()
    }

    struct Halves(u32, u32);
    impl std::ops::Deref for Halves {
        type Target = u32;
        fn deref(&self) -> &u32 {
            &self.0
        }
    }
    impl std::ops::DerefMut for Halves {
        fn deref_mut(&mut self) -> &mut u32 {
            &mut self.1
        }
    }

    #[allow(clippy::toplevel_ref_arg, reason = "that is the trap")]
    pub fn a_ref_mut_goes_through_deref_mut() -> Vec<u32> {
        let changed = |x| {
            let mut halves = Halves(x, x);
            let ref mut half = *halves;
            *half += 1;
            halves.0 * 100 + halves.1
        };
        (0..99).map(changed).collect()
    }

    struct Watched(u32, u32);
    impl std::ops::Deref for Watched {
        type Target = u32;
        fn deref(&self) -> &u32 {
            &self.0
        }
    }
    impl std::ops::DerefMut for Watched {
        fn deref_mut(&mut self) -> &mut u32 {
            self.1 += 1;
            &mut self.0
        }
    }

    pub fn a_deref_mut_that_counts() -> Vec<u32> {
        let changes = |x| {
            let mut watched = Watched(0, x);
            *watched += 5;
            watched.1
        };
        (0..99).map(changes).collect()
    }

    #[derive(Copy)]
    struct Aged(u32);
    #[allow(clippy::non_canonical_clone_impl, reason = "that is the trap")]
    impl Clone for Aged {
        fn clone(&self) -> Self {
            Self(self.0 + 1)
        }
    }
    #[derive(Clone, Copy)]
    struct Around(Aged);

    #[allow(clippy::clone_on_copy, reason = "that is the trap")]
    pub fn a_copy_is_not_cloned_field_by_field() -> Vec<u32> {
        (0..99).map(|x| Around(Aged(x)).clone().0.0).collect()
    }

    pub fn a_clone_that_is_no_copy() -> Vec<u32> {
        let filled = |x| {
            let mut pair = [Aged(0); 2];
            pair.fill(Aged(x));
            pair[0].0 + pair[1].0
        };
        (0..99).map(filled).collect()
    }

    struct Plain(u32);
    impl Clone for Plain {
        fn clone(&self) -> Self {
            Self(self.0)
        }
    }

    pub fn a_plain_clone_in_fill() -> Vec<u32> {
        let filled = |x| {
            let mut pair = [Plain(0), Plain(1)];
            pair.fill(Plain(x));
            pair[0].0 + pair[1].0
        };
        (0..99).map(filled).collect()
    }
}
