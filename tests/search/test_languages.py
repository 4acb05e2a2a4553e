"""Each text is stemmed in its own language, with no setting."""

import pytest

from tests.support.search import open_library

ASKED = {
    "Резервные копии базы данных создаются каждую субботу.": "когда делается резервная копия?",
    "Die Rechnungen werden am Ende des Monats an die Kunden geschickt.": "Rechnung für den Kunde",
    "Las facturas se envían a los clientes al final del mes.": "¿cuándo se envía la factura?",
    "Les sauvegardes sont vérifiées par les équipes de nuit.": "qui vérifie la sauvegarde ?",
    "Faturalar ayın sonunda müşterilere gönderilir ve arşivlenir.": "müşteri için fatura",
    "يتم إرسال الفواتير إلى المهندسين في الشركة": "مهندس شركة",
    "Τα αντίγραφα ασφαλείας γίνονται κάθε Σάββατο.": "αντίγραφο ασφάλειας",
    "The deployments are announced in the channel.": "who announces a deployment?",
}
NAMES = [
    "Set pool.size.max before the sale.",
    "The max pool size is logged as max.pool.size, and max.pool.size is what the pool reads.",
    "Kubernetes schedules the workers.",
    "The orchestration layer restarts them.",
]


@pytest.fixture(scope="module")
def mixed(postgres):
    with open_library(postgres) as library:
        library.add_all([library.hub.memory(text) for text in [*ASKED, *NAMES]])
        yield library


@pytest.mark.parametrize(("text", "query"), ASKED.items())
def test_another_form_of_a_word_is_found_among_other_languages(mixed, text, query):
    assert mixed.texts(query)[0] == text


@pytest.mark.parametrize(
    ("query", "place"),
    [("pool.size.max", 0), ("max.pool.size", 1), ("kuberntes", 2), ("orchestartion", 3)],
)
def test_an_exact_name_comes_first_and_a_slip_is_mended(mixed, query, place):
    assert mixed.texts(query)[0] == NAMES[place]


def test_a_slip_is_never_mended_from_hidden_text(mixed):
    mixed.add("Thunderbird is the code name.", sensitivity="high")

    assert mixed.search("thunderbrd") == []
