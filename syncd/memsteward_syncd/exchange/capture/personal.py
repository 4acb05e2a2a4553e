"""What people say about themselves in a chat, put into the third person."""

import re
from collections.abc import Iterator

from memsteward_syncd.exchange.capture.cues import ObservedKind, any_of, length_in_words, plainly

Fact = tuple[ObservedKind, str]

_LONGEST = 400
_ADVERBS = (
    r"(?:(?:\w+ly|also|just|still|always|never|often|sometimes|now|already|even|only|once|first"
    r"|kinda|sorta|both|all|no longer|do(?= (?:love|like|have|enjoy))) )*"
)
_SELF = r"(?:i|i'm|im|i've|ive|i'd|i'll|my|we|we're|we've|our)\b"
_REQUEST = (
    r"(?:what|which|where|when|how|why|who|any|can|could|would|should|do|does|is|are|please"
    r"|give|suggest|recommend|help|tell|write|make|show|find)\b"
)
# With a verb, unlike "my contacts and my marketing skills".
_MINE_AS_SUBJECT = (
    r"(?:my|our)(?: [\w'-]+){1,4}?(?:'s| (?:is|are|was|were|has|have|had|will|can|does|do|\w+n't"
    r"|\w{2,}ed| ?\w{2,}s(?= (?!to\b)\w)))\b"
)
# A clause ends where the next thing about oneself, or the request, begins.
_CLAUSE_END = re.compile(
    rf"(?i)(?:[,;:]| [—–-]|—),? *(?:(?:and|but|so|because|since|though) )?(?={_SELF})"
    r"| (?:and|but|so|because|since(?! i was)|though|given that|considering|now that|seeing as"
    rf"|(?<!much )as|while) (?=i\b|i'|{_MINE_AS_SUBJECT}|we have|we're)"
    rf"|(?:[,;:]| [—–-]|—) *(?:(?:and|but|so) )?(?={_REQUEST})| so (?={_REQUEST})|, so "
)
_LEAD_IN = re.compile(
    r"(?i)(?:(?:oh|ah|well|yeah|yes|yep|no|ok|okay|hi|hey|hello|btw|fyi|by the way|actually|also"
    r"|and|but|so|plus|since|because|as|anyway|honestly|lol|haha|thanks|sorry|for context|given"
    r"|just so you know|note that|keep in mind(?: that)?|you know|now that"
    r"|(?:please )?remember(?: that)?|that)\b[,.!:]? *)*"
)
_TIME_FIRST = (
    r"(?:(?:last|this|next|every|in|on|back in|yesterday|lately|recently|these)\b[\w ]{0,24}? )?"
)
_STATEMENT = re.compile(rf"(?i){_TIME_FIRST}(?:{_SELF}|call me\b|the kids (?:are|have|love)\b)")
_ABOUT_MINE = re.compile(r"(?i)^[^?]{3,60}\b(?:is|are|was|has been) (?:one of )?my \w|\bmy fav")
# What was left out of a clause that starts so.
_LEFT_OUT = {
    "I am ": any_of(
        r"(?:not a|big|huge) fan\b|gonna (?!be\b)\w",
        r"(?:allergic|married|new) to\b|(?:born|based) in\b",
        r"(?:currently |still )?(?:living|working|training|planning|studying|learning|moving"
        r"|expecting|saving|recovering|travell?ing|starting|turning) (?:an?|my|our|for|to|in|as|at"
        r"|from|(?-i:[A-Z\d]\w*))\b(?!.*\b(?:is|makes)\b)",
        r"(?:vegan|vegetarian|pescatarian|diabetic|co?eliac|retired|left-handed)\b(?! \w)",
    ),
    "I have ": any_of(r"(?:just |recently )?been (?!an? |so |ages|too )\w"),
    "I ": any_of(
        r"(?:just |recently |finally )?(?:moved|started|got|bought|adopted|finished|joined|turned"
        r"|graduated|signed|took|went|grew|had|quit|switched|used to|(?:live|work) (?:in|at|as))"
        r" (?!it\b)\w"
    ),
}
_NEAR_ONE = (
    r"(?:[\w-]+-old |little |older |younger |best )?(?:wife|husband|partner|(?:boy|girl)?friend"
    r"|fianc[ée]e?|son|daughter|mother|mom|mum|father|dad|brother|sister|boss|manager|dog|cat)"
)
# Mentioned in passing: "a gift for my brother Tom, who loves fishing?"
_INTRODUCED = re.compile(rf"\b[Mm]y ({_NEAR_ONE})(?:,? ([A-Z][a-z]+))?(?:,? who ([^,.?!]+))?")
_MENTIONED = re.compile(rf"(?i)\bmy {_NEAR_ONE}\b")
_ROLE = any_of(
    r"(?:speaking )?(?:as|being) (an? (?!(?:result|rule|matter|side|start|reminder)\b)"
    r"[^,]{3,60}?)(?:,| (?:i|makes|means|is)\b)",
    r"(?!.*\b(?:i|is|are|it|in|from|over|right|same|me)\b.* here)([\w -]{3,40}) here[,.!]",
)
# It does not say to what, so the sentence around it must.
_INCOMPLETE = any_of(r"\b(?:allergic|intolerant)\W*$")
_IN_PASSING = any_of(
    # About the conversation, or a request.
    rf"^(?:i|we)(?:'d| would|'ll| will|'m| am)? {_ADVERBS}(?:(?:do|did|ca|could)(?:n'?t| not) )?"
    r"(?:think|thought|guess|mean|see|know|knew|understand|wonder|was wondering|hope|wish|bet|agree"
    r"|appreciate|suppose|believe|said|asked|told you|hear|imagine|wait|get it|got it|forgot"
    r"|mind|care|feel like|say|should|could|might|may|let you|keep you|try|check|give)\b",
    rf"^(?:i|we)(?:'d| would)? {_ADVERBS}(?:need|want|like|love) (?:you|help|some|an? \w+ (?:for"
    r"|of)"
    r"|to (?:know|ask|see|hear|understand)|advice|ideas|that|it|this|how|the idea|your)\b",
    rf"^(?:i|we)(?:'m|m| am|'re| are| was| feel| felt) {_ADVERBS}(?:not )?(?:so |very |super "
    r"|a bit )?"
    r"(?:sure|sorry|glad|happy|curious|confused|wondering|asking|looking for|here|back|done|fine"
    r"|good|great|well|ok|okay|doing (?:well|good|great|fine|ok)|tired|bored|hungry|stuck|lost"
    r"|excited|worried|scared|nervous|thrilled|stoked|grateful|thankful"
    r"|proud of (?:you|myself)|lucky|blessed|pumped|getting an?|seeing"
    r"|trying to \w+ (?:this|it))\b",
    r"^(?:i|we) ha(?:ve|d) (?:a|another|one|no) (?:\w+ )?(?:question|idea|problem|issue|error)\b",
    r"^i(?:'d| would)? (?:need|want|like) an? |^i(?:'m| am) (?:off to|feeling|doing my|up for)\b",
    r"\b(?:day today|we (?:last )?(?:chatted|talked|spoke))\b",
    r"^my \w+ (?:says|said|thinks)\b|^i (?:read|saw|got) (?:these|this|that|it)\b",
    r"^(?:my|our) (?:bad|pleasure|question|point|mistake|apolog|god|goodness|guess|code|error)",
    r"^(?:we|our)(?:'ll| will| can| should| need| must| all| gotta)\b",
    r"\b(?:you|your|maybe|perhaps|might|pretend|hypothetical\w*)\b(?<!thank you)|[?？]",
    r"^(?:\S+ ){1,3}(?:it|that|this|them|too|so|one)\W*$|^i (?:100%|will do my best)",
    # Nothing before the pronoun says what it stands for.
    r"^i\S* (?:(?!(?:an?|the|my|our|and|but|so|or|because|when|if)\b)(?-i:[a-z'])+ ){1,6}"
    r"(?:it|them|him|'em)\b(?!'s| (?:\w+s|when|if|hard|easy|easier|difficult|important)\b)",
)
_LASTING = any_of(
    rf"^i(?:'m| am) {_ADVERBS}(?:an? (?!bit|little)|based in|from|new to|colou?r.?blind|on (?:mac"
    r"|win|linux))",
    rf"^i {_ADVERBS}(?:live|work (?:at|as|for|in|from)|use|speak|maintain)\b",
    r"^my (?:name|role|job|team|company|time ?zone|editor|shell|machine|laptop|os) (?:is|uses"
    r"|runs)\b",
    r"^call me\b",
)
_TASTE = any_of(r"\b(?:likes?|loves?|enjoys?|prefers?|hates?|dislikes?|favou?rite|fan of|stand)\b")
_OTHER_LANGUAGES = any_of(
    r"^我(?:們|们)?(?:是|叫|住|在|有|家|的|對|对|不吃|不喝|今年|每|養|养|愛|爱|剛|刚|最|[女兒儿老太先爸媽妈])",
    r"^(?:ich (?:bin|wohne|lebe|habe|arbeite|heiße|mag|esse|spiele)|meine? \w+ (?:ist|heißt"
    r"|hat))\b",
    r"^(?:(?:yo )?(?:soy|vivo en|tengo|trabajo|me llamo|me gustan?)|mi \w+ (?:es|se llama"
    r"|tiene))\b",
    r"^(?:je (?:suis|vis|travaille|m'appelle)|j'(?:habite|ai|aime)|(?:mon|ma) \w+ (?:est"
    r"|s'appelle))\b",
    r"^(?:я (?:живу|работаю|люблю)|меня зовут|у меня)\b",
)
_GOES_ON = any_of(r"^(?:he|she|his|her|they(?:'re| are)|their names?|it's (?:called|named|an?))\b")
_ASKS_ABOUT_THEM = re.compile(
    r"(?i)(?!.*\b(?:would|can i|help|mean|think|today)\b)"
    r"(?:and |so )?(?:what|where|which|who|when|how (?:old|many|long|often|far|much))"
    r"\b.*\byour?\b.*\?$"
)
_COURTESY = any_of(
    r"^(?:thanks|thank you|oh|wow|ha(?:ha)+|lol|hm+|hey|hi|good question)\b(?:,? \w+)?\W*$"
)
_UNCHANGED = re.compile(
    r"(?i)\w+(?<!e)ed|agreed|can(?:not|'t)?|could(?:n't)?|will|won't|would(?:n't)?|must|should"
    r"|was(?:n't)?"
    r"|had(?:n't)?|did(?:n't)?|went|got|made|took|bought|grew|ran|met|began|became|built|came|chose"
    r"|drove|ate|fell|felt|found|gave|kept|left|lost|paid|put|quit|saw|sold|spent|taught|told|won"
    r"|wrote|broke|brought|caught|drew|flew|heard|held|hurt|led|rode|sang|sent|set|swam|tore|gotta"
    r"|were|\d+"
)
_IRREGULAR = {
    "wanna": "wants to",
    "am": "is",
    "have": "has",
    "haven't": "hasn't",
    "don't": "doesn't",
    "dont": "doesn't",
}
_CONTRACTED = {"m": "is", "ve": "has", "d": "would", "ll": "will"}
_SECOND_VERB = r"(?:am|have|work|live|love|like|hate|enjoy|play|speak|teach|study|own|drive|don't)"


def facts_about_oneself(said: list[str], *, only_lasting: bool) -> list[Fact]:
    """`said` is one paragraph's sentences. `only_lasting` keeps to who the user is."""
    facts: list[str] = []
    just_told, mentioned = False, ""
    for sentence in map(plainly, said):
        if just_told and _GOES_ON.match(sentence) and "?" not in sentence:
            facts[-1] += f" {_in_third_person(sentence, named=True)}"
            continue
        if mentioned:
            sentence = re.sub(r"(?i)^s?he\b", mentioned, re.sub(r"(?i)^s?he's", "he is", sentence))
        found = _facts(sentence, only_lasting) if len(sentence) <= _LONGEST else []
        facts, just_told = facts + found, bool(found)
        mentioned = "".join(_MENTIONED.findall(sentence)[-1:])
    return [("preference" if _TASTE.search(fact) else "fact", fact) for fact in facts]


def answer_about_oneself(asked: str, said: list[str]) -> list[Fact]:
    """ "Lisbon." is a fact when it answers "Where do you live?"."""
    answer = next((it for it in said if not _COURTESY.match(it)), "?")
    is_bare = length_in_words(answer) <= 8 and not re.search(rf"(?i)\?|\b{_SELF}|not sure", answer)
    if is_bare and _ASKS_ABOUT_THEM.match(asked):
        return [("fact", f'Asked "{asked}", the user said: {answer}')]
    return []


def _facts(sentence: str, only_lasting: bool) -> list[str]:
    if _OTHER_LANGUAGES.match(sentence):
        asks = sentence.endswith(("?", "？"))
        return [] if asks or only_lasting else [f"The user said: {sentence}"]
    if re.match(r"(?i)(?:if|suppose|imagine|pretend|say|translate|rewrite|write)\b", sentence):
        return []
    if _INCOMPLETE.search(sentence) and not only_lasting:
        return [f"The user said: {sentence}"]
    clauses = [f"I am {role[1] or role[2]}"] if (role := _ROLE.match(sentence)) else []
    for clause in _CLAUSE_END.split(sentence):
        clause = _LEAD_IN.sub("", clause, count=1).strip(" ,;")
        # In "Is it safe given that I'm on warfarin?", the question mark is not this clause's.
        if _STATEMENT.match(clause) and not sentence.startswith(clause):
            clause = clause.rstrip("?")
        if subject := next((it for it, start in _LEFT_OUT.items() if start.match(clause)), None):
            clause = f"{subject}{clause[0].lower()}{clause[1:]}"
        if _STATEMENT.match(clause) or _ABOUT_MINE.search(clause):
            clauses.append(clause)
        else:
            clauses += _introductions(clause)
    return [
        _in_third_person(clause)
        for clause in clauses
        if len(clause.split()) > 1 + ("'" not in clause)
        and not _IN_PASSING.search(clause)
        and (not only_lasting or _LASTING.match(clause))
    ]


def _introductions(clause: str) -> Iterator[str]:
    for who, name, about in _INTRODUCED.findall(clause):
        if about:
            yield " ".join(filter(None, ("My", who, name, about)))
        elif name or "-old" in who:
            yield f"My {who} is called {name}" if name else f"I have a {who}"


def _in_third_person(clause: str, *, named: bool = False) -> str:
    """The user is named once, and is "they" from there on."""
    clause = clause.rstrip(".!… ") + "."
    first = None if named else re.search(rf"(?i)\b(?:{_SELF}|me\b)", clause)
    if first and re.match(r"(?i)we|our|me|my \w+ and i\b", clause[first.start() :]):
        return f"The user said: {clause}"
    if first:
        head, rest = clause[: first.start()], clause[first.start() :]
        clause = head + (
            "the user's" + rest[2:] if first[0].lower() == "my" else _as_the_user(rest)
        )
    for ours, theirs in (
        (r"I am|I'm", "they are"),
        ("I was", "they were"),
        ("I|we", "they"),
        ("my|our", "their"),
        ("mine", "theirs"),
        ("myself", "themselves"),
        ("me", "them"),
    ):
        clause = re.sub(rf"\b(?:{ours}|{ours.lower()})\b(?![-/])", theirs, clause)
    return clause[0].upper() + clause[1:]


def _as_the_user(clause: str) -> str:
    if short := re.match(r"(?i)i(?:'?(m|ve)|'(d|ll))\b", clause):
        clause = f"the user {_CONTRACTED[(short[1] or short[2]).lower()]}{clause[short.end() :]}"
    else:
        verb = rf"(?i)^i ({_ADVERBS})([\w']+)"
        clause = re.sub(verb, lambda it: f"the user {it[1]}{_conjugated(it[2])}", clause)
    if " to " in clause:
        return clause
    joined = rf"( (?:and|but) {_ADVERBS})({_SECOND_VERB})(?= \w)"
    return re.sub(joined, lambda it: it[1] + _conjugated(it[2]), clause)


def _conjugated(verb: str) -> str:
    if verb.lower() in _IRREGULAR or _UNCHANGED.fullmatch(verb):
        return _IRREGULAR.get(verb.lower(), verb)
    if re.search(r"[^aeiou]y$", verb):
        return f"{verb[:-1]}ies"
    return verb + ("es" if re.search(r"(?:[osxz]|[cs]h)$", verb) else "s")
