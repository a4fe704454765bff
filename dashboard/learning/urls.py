from django.urls import path

from dashboard.learning.views import ageing, label_sets, labels, measurement, models, stages, training_jobs

urlpatterns = [
    path("measurements/<int:pk>/label/", labels.label, name="measurement_label"),
    path("measurements/<int:pk>/withdraw-label/", labels.withdraw, name="measurement_withdraw_label"),
    path("review/", labels.review, name="review"),
    path("review/<int:pk>/", labels.review_measurement, name="review_measurement"),
    path("labels/", label_sets.history, name="review_labels"),
    path("labels/<int:pk>/undo/", labels.undo, name="review_undo"),
    path("labels/export/", label_sets.export_set, name="review_export"),
    path("labels/import/", label_sets.import_set, name="review_import"),
    path("labels/imported/<int:pk>/", label_sets.imported_pattern, name="review_imported"),
    path("labels/imported/<uuid:action>/remove/", label_sets.remove_imported, name="review_remove_imported"),
    path("models/", models.overview, name="models"),
    path("models/retrain/", models.retrain, name="models_retrain"),
    path("models/reanalyse/", models.reanalyse, name="models_reanalyse"),
    path("models/import/", models.import_model, name="models_import"),
    path("models/starter/export/", models.export, name="models_export_starter"),
    path("models/jobs/<int:pk>/cancel/", training_jobs.cancel, name="models_cancel_job"),
    path("models/promotions/<int:pk>/roll-back/", models.roll_back, name="models_roll_back"),
    path("models/<int:pk>/", models.version, name="models_version"),
    path("models/<int:pk>/compare/", models.compare, name="models_compare"),
    path("models/<int:pk>/promote/", models.promote, name="models_promote"),
    path("models/<int:pk>/export/", models.export, name="models_export"),
    path("models/ageing/", ageing.networks, name="models_ageing"),
    path("models/ageing/<int:pk>/", ageing.network, name="models_ageing_network"),
    path("models/ageing/<int:pk>/activate/", ageing.activate, name="models_ageing_activate"),
    path("generators/<int:pk>/stages/", stages.assign, name="generator_stages"),
    path("generators/<int:pk>/stages/chart/", stages.chart, name="generator_stage_chart"),
    path("stages/<int:pk>/remove/", stages.remove, name="generator_stage_remove"),
    path("measurements/<int:pk>/", measurement.measurement, name="measurement"),
]
