//! The fields of structs and tuples, and the variants of enums.

use super::{Context, Program};
use crate::front::marks;
use crate::front::source::{ItemId, Truth, Visibility};
use crate::front::types::{Head, Table, Ty};
use crate::ir::Scalar;
use crate::ir::capture::Field;
use crate::location::snippet;
use std::rc::Rc;

#[derive(Clone)]
pub struct StructField {
    pub field: Field,
    pub ty: Ty,
    pub visibility: Visibility,
    pub capture: Capture,
}

/// How a kernel gets a field of a value from outside its loop. Only models have a choice.
#[derive(Clone, PartialEq)]
pub enum Capture {
    /// The real type has this field.
    Field,
    /// `#[host(..)]`: by this expression over `self`.
    Host(Rc<str>),
    /// `#[strided]`: the real value is a view, and the field is its cells in row-major order.
    Strided,
    /// `#[pointee]`: the real value is a raw pointer, and the field is what lies from there on.
    Pointee,
    /// `#[derived]`: the model's method `derived_NAME` works it out from the others.
    Derived,
}

pub struct Variant {
    pub name: syn::Ident,
    /// Its fields, as a struct.
    pub ty: Ty,
}

fn plain_field(position: usize, member: syn::Member, ty: Ty) -> StructField {
    StructField {
        field: Field { position, member },
        ty,
        visibility: Visibility::CRATE,
        capture: Capture::Field,
    }
}

impl Program<'_> {
    /// The fields of a tuple, struct or variant.
    pub fn fields(&self, ty: &Ty) -> Option<Rc<[StructField]>> {
        match ty.head {
            Head::Tuple => Some(
                ty.arguments
                    .iter()
                    .enumerate()
                    .map(|(at, ty)| plain_field(at, at.into(), ty.clone()))
                    .collect(),
            ),
            Head::Range { is_plain: true } => {
                let names = ["start", "end"].map(|name| quote::format_ident!("{name}"));
                Some(
                    names
                        .into_iter()
                        .enumerate()
                        .map(|(at, name)| plain_field(at, name.into(), ty.inner().clone()))
                        .collect(),
                )
            }
            // Arguments carry marks that are no part of the key.
            Head::Struct(_) | Head::Variant(..) if !ty.arguments.is_empty() => {
                self.declared_fields(ty)
            }
            Head::Struct(_) | Head::Variant(..) => {
                let known = self.fields.borrow().get(ty).cloned();
                let fields = known.unwrap_or_else(|| self.declared_fields(ty));
                self.fields.borrow_mut().insert(ty.clone(), fields.clone());
                fields
            }
            _ => None,
        }
    }

    fn declared_fields(&self, ty: &Ty) -> Option<Rc<[StructField]>> {
        let item = ty.item()?;
        let declaration = self.krate.parse::<syn::Item>(item).ok()?;
        let (generics, fields) = match (&*declaration, &ty.head) {
            (syn::Item::Struct(declared), _) => (&declared.generics, &declared.fields),
            (syn::Item::Enum(declared), &Head::Variant(_, at)) => {
                (&declared.generics, &declared.variants[at].fields)
            }
            _ => return None,
        };
        // The numbers of the later fields would depend on it.
        let may_vanish = |it: &syn::Field| it.ident.is_none() && marks::is_conditional(&it.attrs);
        (!fields.iter().rev().skip(1).any(may_vanish)).then_some(())?;
        let mut context = Context::of_type(item, generics, &ty.arguments);
        context.self_ty = Some(match ty.head {
            Head::Variant(..) => Ty::new(Head::Enum(item), ty.arguments.clone()),
            _ => ty.clone(),
        });
        let fields = fields.iter().enumerate().map(|(position, declared)| {
            let visibility = match &declared.vis {
                _ if matches!(ty.head, Head::Variant(..)) => Visibility::CRATE,
                syn::Visibility::Public(_) => Visibility::CRATE,
                syn::Visibility::Restricted(to) => {
                    let names: Vec<_> =
                        to.path.segments.iter().map(|it| it.ident.to_string()).collect();
                    Visibility::within(names.iter().map(String::as_str))
                }
                _ => Visibility::PRIVATE,
            };
            // Our arguments may hold another table's variables, which this one must not look up.
            let mut table = Table::beyond(ty);
            let known = table.size();
            let mut ty = self.ty(&declared.ty, &context, &mut table);
            ty = table.known(&ty);
            if ty.has_variable_from(known) || marks::is_conditional(&declared.attrs) {
                ty = Ty::opaque(&snippet(&declared.ty));
            }
            let member = declared.ident.clone().map_or_else(|| position.into(), syn::Member::Named);
            StructField {
                field: Field { position, member },
                ty,
                visibility,
                capture: self.capture(item, declared),
            }
        });
        Some(fields.collect())
    }

    fn capture(&self, owner: ItemId, field: &syn::Field) -> Capture {
        let attributes = field.attrs.iter().filter(|_| self.krate.is_model(owner.scope));
        attributes.fold(Capture::Field, |found, attribute| match &attribute.meta {
            syn::Meta::List(list) if list.path.is_ident("host") => {
                Capture::Host(list.tokens.to_string().into())
            }
            syn::Meta::Path(name) if name.is_ident("strided") => Capture::Strided,
            syn::Meta::Path(name) if name.is_ident("pointee") => Capture::Pointee,
            syn::Meta::Path(name) if name.is_ident("derived") => Capture::Derived,
            _ => found,
        })
    }

    pub fn variants(&self, ty: &Ty) -> Option<Vec<Variant>> {
        let Head::Enum(item) = ty.head else { return None };
        let declared = self.krate.parse::<syn::ItemEnum>(item).ok()?;
        let variants = declared.variants.iter().enumerate().map(|(position, variant)| {
            let ty = Ty::new(Head::Variant(item, position), ty.arguments.clone());
            (!marks::is_conditional(&variant.attrs))
                .then(|| Variant { name: variant.ident.clone(), ty })
        });
        variants.collect()
    }

    pub fn discriminants(&self, ty: &Ty) -> Option<Vec<i128>> {
        let (item, mut next) = (ty.item()?, 0);
        let declared = self.krate.parse::<syn::ItemEnum>(item).ok()?;
        let ty = Scalar::ALL
            .into_iter()
            .find(|ty| self.krate.has_attribute(item, "repr", ty.name()))
            .unwrap_or(Scalar::Isize);
        let values = declared.variants.iter().map(|variant| {
            if let Some((_, value)) = &variant.discriminant {
                next = (self.providers.constant)(self, value, ty.into(), Context::at(item.scope))?
                    .integer()?;
            }
            next += 1;
            Some(next - 1)
        });
        self.nested(|| values.collect())
    }

    /// The types of what a value is made of. An `Option` is a flag and a payload, and an enum is a
    /// tag and the fields of each variant.
    pub fn parts(&self, ty: &Ty) -> Option<Vec<Ty>> {
        match ty.head {
            Head::Option => Some(vec![Scalar::Bool.into(), ty.inner().clone()]),
            Head::Enum(_) => Some(
                [Scalar::U32.into()]
                    .into_iter()
                    .chain(self.variants(ty)?.into_iter().map(|variant| variant.ty))
                    .collect(),
            ),
            _ => Some(self.fields(ty)?.iter().map(|field| field.ty.clone()).collect()),
        }
    }

    pub fn is_result(&self, ty: &Ty) -> bool {
        self.is_std_type(ty, "Result")
    }

    pub fn is_raw_pointer(&self, ty: &Ty) -> bool {
        self.is_std_type(ty, "RawPointer")
    }

    fn is_std_type(&self, ty: &Ty, name: &str) -> bool {
        matches!(ty.head, Head::Struct(item) | Head::Enum(item) if self.krate.is_std(item.scope) && self.krate.name(item) == name)
    }

    /// Whether the type surely borrows nothing.
    pub fn is_owned(&self, ty: &Ty) -> bool {
        let has_no_lifetime = |item| {
            self.krate
                .parse::<syn::DeriveInput>(item)
                .is_ok_and(|declared| declared.generics.lifetimes().next().is_none())
        };
        let is_owner = match ty.head {
            Head::Struct(item) | Head::Enum(item) => {
                has_no_lifetime(item) && !self.is_raw_pointer(ty)
            }
            Head::Scalar(_) | Head::Count(_) | Head::ConstParameter(_) | Head::Range { .. } => true,
            _ => ty.is_sequence() || matches!(ty.head, Head::Box | Head::Option | Head::Tuple),
        };
        is_owner && ty.arguments.iter().all(|ty| self.is_owned(ty))
    }

    /// Whether it is made of scalars alone, so that rustc should find nothing in it to drop.
    pub fn is_plain_data(&self, ty: &Ty) -> bool {
        let parts = match ty.head {
            Head::Scalar(_) => return true,
            Head::Array => Some(vec![ty.inner().clone()]),
            _ if ty.item().is_some_and(|item| self.krate.is_model(item.scope)) => None,
            _ => self.parts(ty),
        };
        self.nested(|| Some(parts?.iter().all(|part| self.is_plain_data(part)))) == Some(true)
    }

    /// Whether dropping a value of this type may run the user's code.
    pub fn has_destructor(&self, ty: &Ty) -> bool {
        self.destructor(ty) != Truth::False
    }

    pub fn destructor(&self, ty: &Ty) -> Truth {
        let any = |types: &[Ty]| {
            let (mut truths, mut truth) =
                (types.iter().map(|ty| self.destructor(ty)), Truth::False);
            while truth != Truth::True
                && let Some(next) = truths.next()
            {
                truth = truth.max(next);
            }
            truth
        };
        let is_users =
            |item: &ItemId| !self.krate.is_model(item.scope) && !self.krate.derives(*item, "Copy");
        let own = match (ty.item().filter(is_users), &ty.head) {
            (None, Head::Ref { .. } | Head::Callable) => return Truth::False,
            (None, _) => return any(&ty.arguments),
            (Some(_), Head::Variant(..)) => Truth::False,
            (Some(item), _) => {
                self.written_std_impl("Drop", ty, item.scope, &mut Table::beyond(ty))
            }
        };
        if own == Truth::True {
            return own;
        }
        // A type that holds itself ends here.
        self.nested(|| Some(any(&self.parts(ty)?))).unwrap_or(Truth::True).max(own)
    }
}
