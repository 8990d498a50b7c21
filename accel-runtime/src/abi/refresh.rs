//! Brings a thread's word of attention up to date with the settings.

use crate::support::attention::{self, Demands};
use crate::support::settings::{self, Target};
use crate::tools;

#[inline]
pub(super) fn refresh_attention() {
    #[cold]
    fn read() {
        tools::start();
        let (target, is_profiling) = (settings::target(), settings::is_profiling());
        let is_forced = match target {
            _ if settings::has_dice() => true,
            Target::Gpu | Target::Cpu => true,
            Target::Auto => settings::get().compare || settings::keeps_timeline(),
            Target::Seq => settings::get().compare || is_profiling,
        };
        attention::set(Demands { is_reporting: settings::get().report, is_profiling, is_forced });
    }
    if attention::is_stale() {
        read();
    }
}
