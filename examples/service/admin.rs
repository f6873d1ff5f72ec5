//! The routes that watch and steer the pool. They run no task, so they answer while it is full.

use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::get;
use axum::{Json, Router};
use metrics_exporter_prometheus::PrometheusBuilder;
use millpond::{Limits, PoolHandle, Stats};

pub fn routes(pool: PoolHandle) -> anyhow::Result<Router> {
    let prometheus = PrometheusBuilder::new().install_recorder()?;
    let metrics = async move |State(pool): State<PoolHandle>| {
        pool.stats().publish(pool.name());
        prometheus.render()
    };
    Ok(Router::new()
        .route("/metrics", get(metrics))
        .route("/stats", get(stats))
        .route("/limits", get(limits).put(set_limits))
        .with_state(pool))
}

async fn stats(State(pool): State<PoolHandle>) -> Json<Stats> {
    Json(pool.stats())
}

async fn limits(State(pool): State<PoolHandle>) -> Json<Limits> {
    Json(pool.limits())
}

async fn set_limits(
    State(pool): State<PoolHandle>,
    Json(wanted): Json<Limits>,
) -> Result<Json<Limits>, (StatusCode, String)> {
    match pool.update_limits(|limits| *limits = wanted) {
        Ok(()) => Ok(Json(pool.limits())),
        Err(error) => Err((StatusCode::UNPROCESSABLE_ENTITY, format!("{error}\n"))),
    }
}
