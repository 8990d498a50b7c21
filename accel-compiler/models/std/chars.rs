// `char`. Casts, literals and patterns reach its code by position.
pub mod character {
    #[derive(Clone, Default, PartialEq)]
    #[host(::core::char::from_u32(code).unwrap_or_default())]
    pub struct char { #[host(self as u32)] code: u32 }
    impl char {
        pub fn from_u32(code: u32) -> Option<char> { (code < 0xd800 || code > 0xdfff && code < 0x110000).then_some(char { code }) }
        pub fn is_ascii(&self) -> bool { self.code < 128 }
        pub fn is_ascii_digit(&self) -> bool { matches!(*self, '0'..='9') }
        pub fn is_ascii_lowercase(&self) -> bool { matches!(*self, 'a'..='z') }
        pub fn is_ascii_uppercase(&self) -> bool { matches!(*self, 'A'..='Z') }
        pub fn is_ascii_alphabetic(&self) -> bool { self.is_ascii_lowercase() | self.is_ascii_uppercase() }
        pub fn is_ascii_alphanumeric(&self) -> bool { self.is_ascii_alphabetic() | self.is_ascii_digit() }
        pub fn is_ascii_whitespace(&self) -> bool { matches!(self.code, 9 | 10 | 12 | 13 | 32) }
        pub fn to_ascii_lowercase(&self) -> char { char { code: self.code | (self.is_ascii_uppercase() as u32) << 5 } }
        pub fn to_ascii_uppercase(&self) -> char { char { code: self.code ^ (self.is_ascii_lowercase() as u32) << 5 } }
    }
    impl PartialOrd for char {
        fn partial_cmp(&self, other: &char) -> Option<std::cmp::Ordering> { Some(Ord::cmp(&self.code, &other.code)) }
    }
    impl From<u8> for char { fn from(byte: u8) -> char { byte as char } }
    impl From<char> for u32 { fn from(character: char) -> u32 { character.code } }
}

// Text, as far as its bytes.
pub mod text {
    macro_rules! texts {
        ($($T:ident)*) => {$(
            pub struct $T { #[host(*self.as_bytes())] bytes: &[u8] }
            impl $T {
                pub fn as_bytes(&self) -> &[u8] { self.bytes }
                pub fn bytes(&self) -> std::iter::Iter<u8> { self.bytes.iter().copied() }
                pub fn len(&self) -> usize { self.bytes.len() }
            }
        )*};
    }
    texts!(str String);
}
