//! Lets rustc optimise tasks on several threads.
//!
//! It gives all the functions of a module to one thread, and a module inside a function does not count. But a
//! method goes with the module of its type. So each task becomes a method of one of the types here.

/// An unsafe function that gives a `bool`, and is compiled with the others of its unit.
#[doc(hidden)]
#[macro_export]
macro_rules! __apart {
    ($unit:ident $(#[$attribute:meta])* ($($name:ident: $ty:ty),*) $body:tt) => {{
        trait __Apart {
            unsafe fn __task($($name: $ty),*) -> ::core::primitive::bool;
        }
        impl __Apart for $crate::generated::units::$unit::Unit {
            $(#[$attribute])*
            unsafe fn __task($($name: $ty),*) -> ::core::primitive::bool $body
        }
        <$crate::generated::units::$unit::Unit as __Apart>::__task
    }};
}

macro_rules! units {
    ($($name:ident)*) => {
        /// Twice as many as rustc has threads in a release build. It merges the smallest.
        pub mod units {
            $(
                /// One unit.
                pub mod $name {
                    /// What its tasks are methods of.
                    pub struct Unit;
                }
            )*
        }
    };
}

units! {
    n0 n1 n2 n3 n4 n5 n6 n7 n8 n9 n10 n11 n12 n13 n14 n15
    n16 n17 n18 n19 n20 n21 n22 n23 n24 n25 n26 n27 n28 n29 n30 n31
}
