//! Which member a name means on a type, in the order that rustc looks. A member that we can read
//! counts only if nothing that we cannot read would be found before it.

use super::Infer;
use crate::front::program::{Member, fresh};
use crate::front::source::{Gap, ItemId, ItemKind, Lookup, Receiver, Truth, UsableTrait};
use crate::front::standard::{self, Numeric, Stability};
use crate::front::tree::{Expr, Instance};
use crate::front::types::{Class, Head, Ty};

const RECEIVERS: [Receiver; 3] = [Receiver::Value, Receiver::Shared, Receiver::Unique];

#[derive(Clone)]
pub(super) enum Method {
    Numeric(Numeric),
    /// `len`, `iter` or `iter_mut`.
    Sequence,
    Item(Instance),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Owner {
    Type,
    Trait,
}

/// The number of dereferences and the borrow at which rustc finds a method, and whose it is.
type Rank = (usize, Receiver, Owner);

/// A method whose `Self` is some type.
struct Offer {
    method: Method,
    receiver: Receiver,
    owner: Owner,
    /// False if a bound or an import that we cannot judge may rule it out.
    is_sure: bool,
}

pub(super) struct Candidate {
    pub method: Method,
    pub place: Expr,
    pub receiver: Receiver,
}

/// One of the types that the receiver is dereferenced to.
struct Stage {
    ty: Ty,
    place: Expr,
    step: usize,
    /// The kind of reference that led here, which is a receiver already.
    pointer: Option<Receiver>,
}

impl Stage {
    /// The references to it that no earlier stage was.
    fn borrows(&self) -> impl Iterator<Item = (Receiver, Ty)> {
        let new =
            [Receiver::Shared, Receiver::Unique].into_iter().filter(|&it| self.pointer != Some(it));
        new.map(|receiver| (receiver, self.ty.clone().reference(receiver == Receiver::Unique)))
    }

    fn rank(&self, receiver: Receiver, owner: Owner) -> Rank {
        match self.pointer == Some(receiver) {
            true => (self.step - 1, Receiver::Value, owner),
            false => (self.step, receiver, owner),
        }
    }
}

impl Infer<'_> {
    pub(super) fn look_up(&mut self, receiver: &Expr, name: &str) -> Lookup<Candidate> {
        let (mut stages, mut offers, mut pointer) = (Vec::new(), Vec::new(), None);
        let mut gaps = Vec::new();
        let ending = self.through_derefs(receiver, |infer, place| {
            let ty = infer.shallow(place);
            // A `Vec` or an array is followed by its slice, and a range by the iterator that it is.
            let wider = match ty.head {
                Head::Vec | Head::Array => Some(ty.inner().clone().within(Head::Slice)),
                Head::Range { .. } => Some(ty.inner().clone().within(Head::Iterator)),
                _ => None,
            };
            for ty in [ty].into_iter().chain(wider) {
                let stage = Stage { ty, place: place.clone(), step: stages.len(), pointer };
                for offer in infer.offers(&stage, name, &mut gaps) {
                    offers.push((stage.rank(offer.receiver, offer.owner), stage.step, offer));
                }
                pointer = match stage.ty.head {
                    Head::Ref { mutable } => {
                        Some(if mutable { Receiver::Unique } else { Receiver::Shared })
                    }
                    _ => None,
                };
                stages.push(stage);
            }
            // A model's trait may turn out not to be imported.
            let is_final = |(.., offer): &(Rank, usize, Offer)| {
                offer.is_sure && infer.model_trait(&offer.method).is_none()
            };
            if pointer.is_none() && offers.iter().any(is_final) {
                Lookup::Found(())
            } else {
                Lookup::Absent
            }
        });
        offers.sort_by_key(|&(rank, ..)| rank);
        // With no rival it must be, or the code would not compile.
        if offers.iter().any(|(.., offer)| self.is_users(&offer.method)) {
            offers.retain_mut(|(_, step, offer)| {
                let definition =
                    self.model_trait(&offer.method).filter(|_| !stages[*step].ty.is_parameter);
                let imports = |it| self.program.krate.imports_trait(self.context.scope, it, name);
                let truth = definition.map_or(Truth::True, imports);
                offer.is_sure &= truth == Truth::True;
                truth != Truth::False
            });
        }
        let Some(((rank, step, best), others)) = offers.split_first() else {
            return Lookup::unless(gaps.into_iter().next().map(|(_, gap)| gap).or(ending.gap()));
        };
        let is_open_ended =
            stages.last().is_some_and(|last| matches!(last.ty.head, Head::Opaque(_)))
                || ending.gap().is_some()
                || !gaps.is_empty();
        let has_rival = others.iter().any(|(.., other)| self.is_users(&other.method));
        let is_in_doubt = match best.is_sure {
            true => {
                has_rival
                    && best.owner == Owner::Type
                    && self.is_made_up(&stages[*step].ty, &best.method, name)
            }
            false => !others.is_empty() || is_open_ended,
        };
        if is_in_doubt {
            return Lookup::unknown(format!("more than one `{name}` may apply"));
        }
        let mut gap = gaps.into_iter().find(|(earlier, _)| earlier < rank).map(|(_, gap)| gap);
        if !self.program.krate.is_model(self.context.scope) {
            // Whatever we could not see is what rustc finds, if this one does not apply after all.
            let limit =
                if best.is_sure { *rank } else { (usize::MAX, Receiver::Value, Owner::Type) };
            let is_users = self.is_users(&best.method);
            gap = gap.or_else(|| {
                stages.iter().find_map(|stage| self.unseen_before(limit, stage, name, is_users))
            });
        }
        let (method, place) = (best.method.clone(), stages[*step].place.clone());
        gap.map_or(
            Lookup::Found(Candidate { method, place, receiver: best.receiver }),
            Lookup::Unknown,
        )
    }

    fn model_trait(&self, method: &Method) -> Option<ItemId> {
        let (krate, Method::Item(instance)) = (&self.program.krate, method) else { return None };
        let owner =
            krate.owner(instance.item.scope).filter(|_| !krate.is_model(self.context.scope));
        owner.filter(|&id| krate.is_model(id.scope) && krate.kind(id) == ItemKind::Trait)
    }

    fn is_users(&self, method: &Method) -> bool {
        matches!(method, Method::Item(instance) if !self.program.krate.is_model(instance.item.scope))
    }

    /// The name under which `std` lists the type's own members.
    fn std_name(&self, ty: &Ty) -> Option<String> {
        Some(match (&ty.head, self.table.class(ty)) {
            (Head::Scalar(scalar), _) => scalar.name().to_owned(),
            (_, Some(Class::Integer)) => "i32".to_owned(),
            (_, Some(Class::Float)) => "f64".to_owned(),
            (Head::Slice, _) => "slice".to_owned(),
            (Head::Array, _) => "array".to_owned(),
            (Head::Range { .. }, _) => "Range".to_owned(),
            (Head::Vec | Head::Box | Head::Option, _) => format!("{:?}", ty.head),
            _ => {
                self.program.krate.name(ty.item().filter(|it| self.program.krate.is_std(it.scope))?)
            }
        })
    }

    /// Whether the model of `std` gives the type a member that is really a trait's, or nobody's.
    pub(super) fn is_made_up(&self, ty: &Ty, method: &Method, name: &str) -> bool {
        let is_std = match method {
            Method::Item(instance) => self.program.krate.is_std(instance.item.scope),
            _ => true,
        };
        is_std
            && self.std_name(ty).and_then(|ty| standard::own_member(&ty, name))
                != Some(Stability::Stable)
    }

    /// A member of the real type that its model lacks.
    pub(super) fn unmodelled_member(&self, ty: &Ty, name: &str) -> Option<Gap> {
        let Some(owner) = self.std_name(ty) else {
            return self.program.krate.left_out_member(ty.item()?.scope, name);
        };
        standard::own_member(&owner, name)?;
        Some(Gap::new(format!("`std` has a `{owner}::{name}` that accel has no model of")))
    }

    /// A method with no model that would come before `limit`. Those of `std` matter only where the
    /// user's would stand in for them: our models allow for them.
    fn unseen_before(
        &mut self,
        limit: Rank,
        stage: &Stage,
        name: &str,
        is_users: bool,
    ) -> Option<Gap> {
        let (program, scope, ty) = (self.program, self.context.scope, &stage.ty);
        let is_early = |receiver, owner| stage.rank(receiver, owner) < limit;
        let is_any_early = |owner| RECEIVERS.into_iter().any(|receiver| is_early(receiver, owner));
        // The functions of smart pointers take no `self`.
        let is_smart = matches!(self.std_name(ty).as_deref(), Some("Box" | "Rc" | "Arc"));
        if is_users
            && !is_smart
            && !ty.is_parameter
            && is_any_early(Owner::Type)
            && let Some(gap) = self.unmodelled_member(ty, name)
        {
            return Some(gap);
        }
        is_any_early(Owner::Trait).then_some(())?;
        let table = &mut self.table;
        for (definition, receiver) in program.krate.std_traits_with(scope, name) {
            if is_users
                && is_early(receiver, Owner::Trait)
                && program.implements_std(definition, std::slice::from_ref(ty), scope, table)
                    != Truth::False
            {
                return Some(Gap::new(format!("`{definition}::{name}` may be meant")));
            }
        }
        let methods = match program.krate.other_methods(scope, name) {
            Lookup::Found(methods) => methods,
            other => return other.gap(),
        };
        let found = methods.iter().find(|method| {
            let borrows = stage.borrows().filter(|_| method.receiver == Receiver::Value);
            borrows.chain([(method.receiver, ty.clone())]).any(|(receiver, ty)| {
                is_early(receiver, Owner::Trait)
                    && program.may_implement_foreign(
                        &method.family,
                        &method.definition,
                        &ty,
                        scope,
                        table,
                    )
            })
        })?;
        Some(Gap::new(format!("`{}::{name}` may be meant", found.definition)))
    }

    /// The methods that we can read whose `Self` is this type. What may hide others goes to `gaps`.
    fn offers(&mut self, stage: &Stage, name: &str, gaps: &mut Vec<(Rank, Gap)>) -> Vec<Offer> {
        let (program, scope, ty) = (self.program, self.context.scope, &stage.ty);
        let earliest = |owner| {
            RECEIVERS.map(|it| stage.rank(it, owner)).into_iter().min().expect("there are three")
        };
        let mut offer = |found: Lookup<Member>, owner| {
            let found = found.and_then(|Member { instance, is_sure }| {
                let signature = program.krate.signature(instance.item);
                let receiver = match signature.as_ref().map(|it| it.receiver().map(|it| &it.kind)) {
                    Ok(None) => return Lookup::Absent,
                    Ok(Some(syn::ReceiverKind::Value)) => Receiver::Value,
                    Ok(Some(syn::ReceiverKind::Reference(_, _, None))) => Receiver::Shared,
                    Ok(Some(syn::ReceiverKind::Reference(..))) => Receiver::Unique,
                    Ok(_) => return Lookup::unknown(format!("the `self` of `{name}` has a type")),
                    Err(_) if program.krate.kind(instance.item) != ItemKind::Function => {
                        return Lookup::Absent;
                    }
                    Err(cause) => return Lookup::unknown(cause.clone()),
                };
                Lookup::Found(Offer { method: Method::Item(instance), receiver, owner, is_sure })
            });
            match found {
                Lookup::Unknown(gap) => gaps.push((earliest(owner), gap)),
                found => return found.found(),
            }
            None
        };
        let (mut bound, is_complete) = self.bound_traits_with(name);
        bound.retain(|found| !program.krate.is_model(found.definition.scope));
        let of_bound = self.in_traits(&bound, ty, name);
        if ty.is_parameter && (!of_bound.is_absent() || !is_complete) {
            let of_bound = of_bound.or_else(|| Lookup::unknown("a bound cannot be read"));
            return offer(of_bound.map(|it| Member { is_sure: true, ..it }), Owner::Type)
                .into_iter()
                .collect();
        }
        let is_unknown = self.table.class(ty) == Some(Class::Any);
        let built_in =
            |method, receiver| Some(Offer { method, receiver, owner: Owner::Type, is_sure: true });
        let inherent = match (&ty.head, name) {
            (Head::Scalar(_) | Head::Variable(_), _)
                if let Some(method) = Numeric::from_name(name)
                    && !ty.scalar().is_some_and(|own| method.is_missing_from(own)) =>
            {
                built_in(Method::Numeric(method), Receiver::Value)
            }
            (Head::Slice | Head::Vec, "len") | (Head::Slice, "iter") => {
                built_in(Method::Sequence, Receiver::Shared)
            }
            (Head::Slice, "iter_mut") => built_in(Method::Sequence, Receiver::Unique),
            _ if is_unknown => return Vec::new(),
            (Head::Ref { .. } | Head::Opaque(_), _) => None,
            _ => offer(program.inherent(ty, name, scope, &mut self.table), Owner::Type),
        };
        let mut traits = program.krate.traits_with(scope, name);
        // It may be a type parameter whose mark was lost on the way, or an associated type of one.
        let is_generic = self.context.generics.iter().any(|(_, other)| other == ty);
        let is_doubtful = match of_bound.is_absent() {
            false => is_generic || self.bounds_a_projection(),
            true => {
                ty.is_parameter && !is_generic && !self.in_traits(&traits, ty, name).is_absent()
            }
        };
        if inherent.is_some() && is_doubtful {
            offer(Lookup::unknown(format!("a bound's `{name}` may be meant")), Owner::Type);
            return Vec::new();
        }
        let is_cloned_away = name == "clone"
            && ty.is_pointer()
            && !self.table.shallow(ty.inner()).is_pointer()
            && ty.head != Head::Box
            && self.is_surely_clone(ty.inner());
        if inherent.is_none() && !is_cloned_away {
            traits.extend(sure(program.krate.model_traits_with(name)));
        }
        traits.extend(bound.into_iter().filter(|it| !traits.contains(it)).collect::<Vec<_>>());
        let mut all = Vec::from_iter(inherent);
        for usable in traits.into_iter().filter(|_| !is_unknown) {
            all.extend(offer(self.in_trait(usable, ty, name), Owner::Trait));
            // An `impl` for `&T` whose method takes `self` is found by borrowing.
            if !program.krate.is_model(usable.definition.scope)
                && self.takes_self_by_value(usable.definition, name)
            {
                for (receiver, borrowed) in stage.borrows() {
                    let found = offer(self.in_trait(usable, &borrowed, name), Owner::Trait);
                    all.extend(found.map(|found| Offer { receiver, ..found }));
                }
            }
        }
        all
    }

    fn takes_self_by_value(&self, definition: ItemId, name: &str) -> bool {
        let krate = &self.program.krate;
        let signature =
            krate.member(definition, name).found().and_then(|it| krate.signature(it).ok());
        signature.is_some_and(|it| {
            it.receiver().is_some_and(|it| matches!(it.kind, syn::ReceiverKind::Value))
        })
    }

    /// Otherwise `clone` on a reference copies the reference.
    fn is_surely_clone(&mut self, ty: &Ty) -> bool {
        let (program, scope) = (self.program, self.context.scope);
        program.krate.is_model(scope)
            || program.implements_std("Clone", std::slice::from_ref(ty), scope, &mut self.table)
                != Truth::False
    }

    /// As `where I::Item: Shape` does.
    fn bounds_a_projection(&self) -> bool {
        self.context.bounds().into_iter().any(|(ty, _)| {
            matches!(ty, syn::Type::Path(ty) if ty.qself.is_some() || ty.path.segments.len() > 1)
        })
    }

    /// The traits in the function's bounds that have this member, and whether others could.
    pub(super) fn bound_traits_with(&self, name: &str) -> (Vec<UsableTrait>, bool) {
        let (all, is_complete) =
            self.bound_traits.get_or_init(|| self.program.bound_traits(&self.context));
        let with =
            all.iter().copied().filter(|&id| !self.program.krate.member(id, name).is_absent());
        (sure(with.collect()), *is_complete)
    }

    /// The member in the one of these traits that the type implements.
    pub(super) fn in_traits(
        &mut self,
        traits: &[UsableTrait],
        owner: &Ty,
        name: &str,
    ) -> Lookup<Member> {
        let mut found = Lookup::Absent;
        for &usable in traits {
            found = match (found, self.in_trait(usable, owner, name)) {
                // Were there two, rustc would not choose.
                (_, Lookup::Found(member)) if member.is_sure => return Lookup::Found(member),
                (Lookup::Absent, only) | (only, Lookup::Absent) => only,
                _ => Lookup::unknown(format!("more than one `{name}` may apply")),
            };
        }
        found
    }

    fn in_trait(&mut self, usable: UsableTrait, owner: &Ty, name: &str) -> Lookup<Member> {
        let (program, definition) = (self.program, usable.definition);
        let mut arguments = program.context_of(definition, &mut self.table, &mut fresh).arguments();
        let Some(own) = arguments.first_mut() else {
            return Lookup::unknown(format!("`{}` cannot be read", program.krate.name(definition)));
        };
        *own = owner.clone();
        let is_sure =
            match program.implements(definition, &arguments, self.context.scope, &mut self.table) {
                (Truth::False, _) => return Lookup::Absent,
                (_, Some(gap)) => return Lookup::Unknown(gap),
                (truth, None) => truth == Truth::True && usable.is_sure,
            };
        let member = program.krate.member(definition, name);
        member.map(|item| Member { instance: Instance { item, arguments }, is_sure })
    }
}

pub(super) fn sure(traits: Vec<ItemId>) -> Vec<UsableTrait> {
    traits.into_iter().map(|definition| UsableTrait { definition, is_sure: true }).collect()
}
