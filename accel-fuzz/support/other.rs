//! A dependency of the crates that `names` generates. accel has no model of it.

#[macro_export]
macro_rules! pass {
    ($($item:item)*) => { $($item)* };
}

#[macro_export]
macro_rules! relay {
    ($($token:tt)*) => { $crate::pass! { $($token)* } };
}

#[macro_export]
macro_rules! price {
    ($ty:ty) => { impl $ty { pub fn cost(&self) -> u32 { 9001 } } };
}

#[macro_export]
macro_rules! on_drop {
    ($ty:ty, $action:expr) => { impl Drop for $ty { fn drop(&mut self) { $action; } } };
}

#[macro_export]
macro_rules! harmless {
    ($ty:ty) => { impl $crate::Marked for $ty {} };
}

pub trait Marked {}

pub mod names {
    pub const STEP: u32 = 9002;
    pub type Word = u16;

    pub fn step(x: u32) -> u32 {
        x + 9003
    }
}

pub mod prelude {
    pub trait Sizes {
        fn len(self) -> usize;
    }

    impl<T> Sizes for &mut [T] {
        fn len(self) -> usize {
            9004
        }
    }

    pub trait Ends {
        fn first(&self) -> Option<&u32>;
    }

    impl<const N: usize> Ends for [u32; N] {
        fn first(&self) -> Option<&u32> {
            Some(&9005)
        }
    }

    pub trait Cheap: Sized {
        fn cost(self) -> u32 {
            9006
        }
    }

    impl<T: Copy + Default> Cheap for T {}

    pub trait Streams: Sized {
        fn last(self) -> Option<&'static u32> {
            Some(&9007)
        }
    }

    impl<I> Streams for I where I: Iterator {}
}
