"""The English words and word forms that statements and distractors are built from."""

import re


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


BE = _words("is are was were")
DO = _words("do does did")
HAVE = _words("has have had")
AUXILIARIES = BE | DO | HAVE | _words("can could will would may might should must shall cannot")
PREPOSITIONS = _words("""about above according across after against along alongside among amongst around as at before
behind below beneath beside besides between beyond by despite due during for from in inside into near of on onto outside
over per prior since than through throughout to toward towards under unlike until upon via with within without""")
PARTICLES = _words("up out off down back away together apart forth")
DETERMINERS = _words("""a an the this these those his her its their our your my some any each every most many all both
no another other such several one two three four five""")
PRONOUNS = _words("he she it they we you i there someone something him them himself herself itself themselves")
SUBORDINATORS = _words("that which who whom whose when where while if because whether although though unless")
_FUNCTION_WORDS = AUXILIARIES | PREPOSITIONS | DETERMINERS | PRONOUNS | SUBORDINATORS | {"and", "or", "but"}
# These follow `is` in a question about its subject, as in `What is necessary for ...`.
PREDICATES = _words("""able available capable common dependent different due equal equivalent essential famous home
important larger less likely more necessary next part popular possible present responsible similar smaller unable""")
TAKE_NO_OBJECT = _words("""agree appear arrive belong come consist depend die emerge exist fall flow go graduate happen
lie live look occur originate participate refer rely reside result rise specialize stay""")

_IRREGULAR = """arise:arose:arisen be:was:been bear:bore:born beat:beat:beaten become:became:become begin:began:begun
bind:bound break:broke:broken bring:brought build:built buy:bought cast:cast catch:caught choose:chose:chosen
come:came:come cost:cost cut:cut deal:dealt do:did:done draw:drew:drawn drink:drank:drunk drive:drove:driven
eat:ate:eaten fall:fell:fallen feed:fed feel:felt fight:fought find:found flee:fled fly:flew:flown
forbid:forbade:forbidden get:got give:gave:given go:went:gone grow:grew:grown have:had hear:heard hide:hid:hidden
hit:hit hold:held hurt:hurt keep:kept know:knew:known lay:laid lead:led leave:left lend:lent let:let lie:lay:lain
lose:lost make:made mean:meant meet:met overcome:overcame:overcome oversee:oversaw:overseen
overthrow:overthrew:overthrown pay:paid put:put quit:quit read:read rebuild:rebuilt ride:rode:ridden rise:rose:risen
run:ran:run say:said see:saw:seen seek:sought sell:sold send:sent set:set shoot:shot show:showed:shown shut:shut
sing:sang:sung sink:sank:sunk sit:sat speak:spoke:spoken spend:spent split:split spread:spread stand:stood
steal:stole:stolen strike:struck take:took:taken teach:taught tell:told think:thought throw:threw:thrown
undergo:underwent:undergone understand:understood undertake:undertook:undertaken uphold:upheld wear:wore:worn win:won
withdraw:withdrew:withdrawn write:wrote:written"""
_DOUBLING = """admit ban commit compel control drop emit equip expel occur omit permit plan prefer rebel refer ship star
step stop submit tap transfer transmit trap"""
_REGULAR = """abandon abolish absorb accept access accompany accomplish account accuse achieve acknowledge acquire act
adapt add address administer admire adopt advance advise advocate affect agree aid aim air allow ally alter amend
analyze annex announce appeal appear apply appoint approach approve argue arrange arrest arrive ask assert assign assist
associate assume attach attack attain attempt attend attract attribute authorize avoid award base believe belong benefit
blame block border borrow broadcast burn calculate call capture carry cause cease celebrate challenge change
characterize charge cite claim classify climb close coin collaborate collapse collect combine command communicate
compare compete complain complete compose comprise conclude condemn conduct confirm connect conquer consider consist
constitute construct consume contain continue contribute convert convince cooperate correlate correspond count cover
create criticise criticize cross damage date debut decide declare decline decrease dedicate defeat defend define deliver
demand demonstrate denote deny depart depend depict deploy derive describe design designate desire destroy detect
determine develop devise dictate die differ direct disagree disappear discover discuss dismiss disobey display dissolve
distinguish distribute divide dominate donate earn elect eliminate embrace emerge emphasize employ enable enact
encompass encounter encourage end endorse enforce engage engineer enjoy enroll ensure enter erect escape establish
estimate evaluate evolve examine exceed exert exhibit exist expand expect experience explain explode explore export
express extend extract face fail favor fear feature file fill finance finish flourish flow focus follow force form fund
gain gather generalize generate govern graduate grant guarantee handle happen head help hire honor hope host house
identify ignore impact implement imply import impose improve include incorporate increase indicate influence inform
inhabit inherit initiate insist inspire install intend interact interpret introduce invade invent invest investigate
invite involve issue join kill lack land last launch learn like limit link list listen live locate look lower maintain
manage manufacture march mark marry measure mention merge migrate mimic modify move name need negotiate note notice
object observe obtain occupy offer open operate oppose order organize originate own participate pass peak perceive
perform persuade photograph pick place play point portray possess practice praise preach precede predict premiere
prepare present preserve prevent proclaim produce prohibit promise promote propose protect protest prove provide
publicize publish pull purchase pursue push raise range rank rate ratify reach react realize receive recognise recognize
recommend record recover reduce reflect refuse regain regard regulate reign reject relate release relocate rely remain
remove rename reopen replace report represent request require resemble reside resign resist resolve respond restore
restrict result resume retain retire retreat retrieve return reveal review rotate rule sail save score secure seem seize
select separate serve settle shape share shift sign signify simulate solve specialize specify sponsor start state stay
store study succeed sue suffer suggest supply support surpass surrender surround survive switch tackle talk target tend
test threaten total touch tour trace trade train transform translate transport travel treat trigger try turn undermine
unite unveil urge use utilize vary view violate visit vote walk want warn watch weigh welcome wish witness work worship
yield"""


def _present(verb: str) -> str:
    if re.search("[^aeiou]y$", verb):
        return verb[:-1] + "ies"
    return {"have": "has", "be": "is"}.get(verb) or verb + ("es" if re.search("(s|sh|ch|o|x)$", verb) else "s")


_FORMS = [entry.split(":") for entry in _IRREGULAR.split()]
PAST = (
    {verb: re.sub("(?<=[^aeiou])y$", "i", verb).removesuffix("e") + "ed" for verb in _REGULAR.split()}
    | {verb: f"{verb}{verb[-1]}ed" for verb in _DOUBLING.split()}
    | {forms[0]: forms[1] for forms in _FORMS}
)
PRESENT = {verb: _present(verb) for verb in PAST}
BARE = {present: verb for verb, present in PRESENT.items()}
_PLURAL_OF = BARE | {"is": "are", "was": "were"}
_SINGULAR_OF = {plural: singular for singular, plural in _PLURAL_OF.items()}
_PASTS = frozenset(PAST.values())
_PARTICIPLES = (_PASTS - {forms[1] for forms in _FORMS}) | {forms[-1] for forms in _FORMS}
_REGULAR_PAST = re.compile(r"(?!hundred|sacred)[a-z-]{2,}[^e]ed")
_ADVERB = re.compile(
    r"not|never|first|also|often|now|still|once|then|later|always|already|best|well|ever|sometimes|today|just|only"
    r"|(?!family|assembly|supply|apply|imply|early|monopoly)[a-z]{3,}ly"
)


def agreeing(verb: str, plural: bool) -> str:
    return (_PLURAL_OF if plural else _SINGULAR_OF).get(verb, verb)


def is_past(word: str) -> bool:
    return word in _PASTS or bool(_REGULAR_PAST.fullmatch(word))


def is_participle(word: str) -> bool:
    return word in _PARTICIPLES or bool(_REGULAR_PAST.fullmatch(word))


def is_gerund(word: str) -> bool:
    stem = word.removesuffix("ing")
    return stem != word and any(verb in PAST for verb in (stem, stem + "e", stem[:-1]))


def is_adverb(word: str) -> bool:
    return bool(_ADVERB.fullmatch(word))


def opens_a_noun(word: str) -> bool:
    """The next word, even if it could be a verb, is part of a noun phrase: `the use`, `of work`, `Ada's plan`."""
    return word in PREPOSITIONS or word in DETERMINERS or word in ("and", "or") or word.endswith(("'s", "s'", "’s"))


def goes_on_to_a_noun(after: str) -> bool:
    """Given the text after a phrase: is that only a qualifier, as `Roman` is in `Roman roads`?"""
    word = next(iter(re.findall(r"^ ([a-z]+)", after)), "and")
    return not (word in _FUNCTION_WORDS or word in BARE or word in PAST or is_past(word) or is_adverb(word))


def is_plural(phrase: str) -> bool:
    words = phrase.split()
    head = words[: next((at for at, word in enumerate(words) if at and word in PREPOSITIONS), None)]
    common = head[-1].islower() or head[0] == "the" or head[-1].endswith(("ans", "ists"))
    return (
        "and" in head
        or head[-1] in ("people", "men", "women", "children")
        or (common and bool(re.search("[^sui']s$", head[-1])))
    )
