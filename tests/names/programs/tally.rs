#![allow(named_asm_labels)]

mod counting {
    pub struct Tally;

    impl Tally {
        #[inline(always)]
        pub fn bump(&self) {
            unsafe { std::arch::asm!(".globl spot_bump_0", "spot_bump_0: nop") } // @bump
        }
    }

    #[inline(never)]
    pub fn run() {
        Tally.bump(); // @run
    }
}

fn main() {
    counting::run();
}
