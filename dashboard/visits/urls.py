from datetime import date

from django.urls import path, register_converter

from dashboard.visits.views import compare, offline, visits


class DayConverter:
    regex = "[0-9]{4}-[0-9]{2}-[0-9]{2}"

    def to_python(self, text: str) -> date:
        return date.fromisoformat(text)

    def to_url(self, day: date | str) -> str:
        return str(day)


register_converter(DayConverter, "day")
urlpatterns = [
    path("generators/<int:pk>/visits/", visits.visits, name="generator_visits"),
    path("generators/<int:pk>/visits/add/", visits.add_visit, name="generator_add_visit"),
    path("generators/<int:pk>/visits/<day:day>/", visits.visit, name="generator_visit"),
    path("generators/<int:pk>/off-line/", offline.tests, name="generator_offline"),
    path("generators/<int:pk>/off-line/steps/add/", offline.add_steps, name="generator_add_steps"),
    path("generators/<int:pk>/off-line/results/add/", offline.edit_result, name="generator_add_result"),
    path("generators/<int:pk>/off-line/results/<int:result>/", offline.edit_result, name="generator_result"),
    path("generators/<int:pk>/compare/", compare.compare, name="generator_compare"),
]
