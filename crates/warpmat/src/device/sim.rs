pub struct Simulator;
impl Simulator {
    pub fn open() -> crate::Result<super::gpu::Gpu> {
        Err(crate::Error::Unavailable(
            "this build has no simulator".into(),
        ))
    }
}
