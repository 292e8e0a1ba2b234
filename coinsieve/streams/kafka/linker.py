"""The linker: the ranker's link for each new tag, and later its LLM's opinion. Any number share the LLM's work."""

import logging
import secrets
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from coinsieve.errors import InputError, ServiceError
from coinsieve.processors.answering import Answerer
from coinsieve.processors.attribution import attribute
from coinsieve.processors.events import linked_tag
from coinsieve.state import database
from coinsieve.state.catalogue import Catalogue
from coinsieve.state.decisions.tags import LinkLabels
from coinsieve.state.labels import Answer, Question
from coinsieve.streams.kafka import messages, questions
from coinsieve.streams.kafka.cluster import Cluster, Record
from coinsieve.streams.kafka.feed import share
from coinsieve.streams.kafka.positions import await_network
from coinsieve.streams.kafka.publisher import Publisher
from coinsieve.streams.kafka.topics import INPUTS, LINKED_TAGS, QUESTIONS, TAGS
from coinsieve.streams.tags.read import tag_from_message
from coinsieve.tags import Tag

if TYPE_CHECKING:
    from coinsieve.models.llm import LLM

log = logging.getLogger(__name__)

TAGS_AT_ONCE = 1000
QUESTIONS_AT_ONCE = 10
"""After a crash, about this many are asked again."""
LONGEST_PAUSE_SECONDS = 60


class Linker:
    """For one thread. It answers from the catalogue that the writer last posted."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._posted = questions.PostedCatalogue(cluster)
        self._answerer = Answerer(Catalogue())
        self._pause = 1

    def link_tags(self) -> None:
        """From `tags` to `linked-tags`. No tag waits for an LLM.

        `tags` has one partition, so one linker at a time does this, and its offsets number the events.
        """
        self._network = await_network(self._cluster)
        with Publisher(self._cluster, bulk=True) as self._publisher:
            share(self._cluster, "linker", TAGS, TAGS_AT_ONCE, self._link)

    def answer_questions(self, llm: "LLM", folder: Path) -> None:
        """From `questions` to `inputs`. The LLM's replies are cached in `folder`."""
        with database.storage_errors(folder):
            folder.mkdir(parents=True, exist_ok=True)
        with closing(llm) as self._llm, Publisher(self._cluster) as self._publisher:
            share(self._cluster, questions.ROLE, QUESTIONS, QUESTIONS_AT_ONCE, self._answer)

    def _current(self) -> Answerer:
        if (catalogue := self._posted.latest()) is not self._answerer.catalogue:
            self._answerer = Answerer(catalogue)
        return self._answerer

    def _link(self, records: list[Record]) -> None:
        tags: dict[int, Tag] = {}
        for record in records:
            try:
                tags[record.offset + 1] = tag_from_message(record.value or b"", self._network)
            except InputError as error:
                self._publisher.reject(record, str(error))
        answers = self._current().answer(map(Question.of, tags.values()))
        links = {question: answer.link for question, answer in answers if answer.link.actor}
        linked = (attribute(tag, link=links.get(Question.of(tag))) for tag in tags.values())
        self._publisher.send_all(LINKED_TAGS, map(linked_tag, linked, tags))
        self._publisher.flush()

    def _answer(self, records: list[Record]) -> None:
        """What the LLM fails on is given up. The writer queues it again, perhaps for another linker."""
        asked = list(questions.asked(records))
        answers: list[tuple[Question, Answer]] = []
        failure = None
        try:
            for answered in self._current().consult([each.question for each in asked], self._llm):
                answers.append(answered)
                self._cluster.pause(0)
        except ServiceError as error:
            failure = error
        if answers:
            letter = messages.Letter(f"llm-{secrets.token_hex(8)}", LinkLabels(answers))
            packed = messages.encode(messages.Input(max(each.era for each in asked), "", letter))
            self._publisher.send_whole(INPUTS, messages.INPUT_KEY, packed)
            self._publisher.flush()
            self._pause = 1
        if failure:
            log.warning("%s The ranker's links stand until then.", failure)
            self._cluster.pause(self._pause)
            self._pause = min(2 * self._pause, LONGEST_PAUSE_SECONDS)
