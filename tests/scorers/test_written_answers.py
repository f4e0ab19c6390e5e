"""Model-written answers of the sort that chat models give, each with its right verdict."""

import pandas as pd
import pytest

import qa_lab as qa
from qa_lab.core import roles
from qa_lab.scorers.final_answer import final_answer
from qa_lab.scorers.refusals import declines

PORT, COUNT = "Where does the ferry leave from?", "How many lifeboats does it carry?"
CAPITAL, CHOICE = "What is the capital of Australia?", "Which is larger, Mars or Venus?"
LETTERS = "Which is a ferry port? A. Orsk B. Tarn"
SENTENCE = ("Why was the crossing cancelled?", "A storm had damaged the northern pier overnight.")
# A question, its gold, the answers that are right, and those that are wrong.
CASES = [
    (PORT, "Orsk Quay", ["<think>Holm?</think>\nOrsk Quay", "**Orsk Quay**", "Orsk Quay [1]", "Final answer: Orsk Quay"],
     ["<think>Orsk Quay? No.</think> Holm Pier", "<think>It names Orsk Quay and", "Orsk Quay is shut.\nFinal answer: Tarn"]),
    (COUNT, "3", ["The answer is 3!", "Three.", "3.0", "3\n\nQuestion: When did it open?\nAnswer: 1911"],
     ["It carries five [3].", "Five [1, 3].", "Five [doc3].", "I don't know [3].", "ANSWER: 13", "2, 3, 4, 5", "3 or 4",
      "1. Read.\n2. Find.\n3. Count.\n\nIt carries five lifeboats.", "It is not 3."]),
    ("How long is the crossing?", "40 minutes", ["It takes forty minutes. The return time is not mentioned.", "40 mins", "40"],
     ["40 hours", "45 minutes", "It takes 40 seconds. Be early."]),
    ("How cold does it get?", "-5", ["minus 5", "It falls to −5."], ["5", "It reaches 5 degrees."]),
    ("How cold does it get?", "-40 °C", ["-40 °F", "-40 degrees Celsius"], ["40 °C"]),
    ("How long is the pier in km?", "1.5", ["1.50", "It is 1.5 km long."], ["15", "0.15", "1.6"]),
    ("How deep is it?", "0.5 m", [".5 m", "50 cm"], ["5 m", "0.5 km"]),
    ("What percent are late?", "20", ["ANSWER: 20%", "20 per cent"], ["2%", "200"]),
    ("How many does it carry?", "12,500", ["It carries 12\u202f500 people a year.", "12500"], ["125,000", "12,600"]),
    ("When does it leave?", "7 am", ["7:00 a.m.", "At 7AM."], ["7 pm", "It leaves at 7 p.m.", "8 am"]),
    ("What is the dose?", "5 mg", ["5 milligrams", "5mg", "0.005 g"], ["5 mcg", "5 ml", "50 mg", "Take 5 g. Use water."]),
    ("How long is the canal?", "193 km", ["120 miles", "It is 193 kilometres long."], ["193 miles", "It is 139 km long."]),
    ("How many parameters has it?", "7 billion", ["7B", "It has 7bn."], ["7M", "70B"]),
    ("What was the result?", "negative", ["It was negative in 2020."], ["It was positive in 2020."]),
    ("What is the last stop called?", "terminus", ["The terminus is 3 km on."], []),
    ("How much memory has it?", "4 GB", ["4 gigabytes"], ["4 MB"]),
    ("What did it cost?", "$5 million", ["$5m", "5 million dollars", "US$5,000,000", "USD 5 million"],
     ["£5 million", "5 million euros", "$5 billion", "$5", "-$5 million"]),
    ("What was revenue, in USD millions?", "16525", ["Revenue was $16,525 million.", "$16.525 billion", "$16.5bn"],
     ["$16,525 billion", "$16,625 million"]),
    ("What were the assets, in USD millions?", "5466", ["They were $5,466.312 million."], ["$5,467 million"]),
    ("What was spent, in USD millions?", "$1577.00", ["It spent $1,577 million."], ["It spent €1,577 million."]),
    ("What was the margin?", "0.103", ["The margin was 10.3%.", "Profit was 103 of 1,000.\nSo the margin is 10.3%."],
     ["1.03%", "10.3", "Profit was 120 of 1,000.\nSo the margin is 12%."]),
    ("When did it sink?", "15 April 1912", ["April 15th, 1912", "1912-04-15"],
     ["It sank on 15 April 1921.", "It sank on 25 April 1912.", "It sank on 15 May 1912."]),
    ("When did it sink?", "1912", ["In 1912."], ["It sank in 1913.", "It didn't sink in 1912.", "1911, 1912 or 1913"]),
    ("When was it built?", "300 BC", ["300 BCE"], ["300 AD"]),
    ("Where was it built?", "North Korea", ["In North Korea."], ["South Korea", "It was built in South Korea."]),
    ("Which language is it in?", "C++", ["It is in C++."], ["C#", "C", "It is C#."]),
    ("How many crew does it need?", "at least 5", ["At least five."], ["at most 5"]),
    ("Who founded it?", "Ilsa Brandt and Otto Lind", ["Otto Lind and Ilsa Brandt", "Brandt and Lind"], ["Ilsa Brandt"]),
    ("What is it seasoned with?", "salt and pepper", ["Pepper and salt."], ["salt"]),
    ("Which rivers meet there?", "the Blue Nile and the White Nile", ["The White and Blue Niles"], ["the Blue Nile"]),
    ("Who wrote it?", "George Eliot", ["G. Eliot"], ["George Orwell", "It wasn't written by George Eliot."]),
    ("Who was king?", "Henry VIII", ["King Henry the Eighth"], ["Henry VII"]),
    ("Which vitamin is retinol?", "vitamin A", ["It is vitamin A."], ["It is vitamin C."]),
    ("Do dogs travel free?", "No", ["No, they need a ticket."], ["There is no mention of dogs in the passage.", "Yes, no doubt."]),
    (CAPITAL, "Canberra", ["It is not Sydney but Canberra.", "Canberra, not Sydney.", "Canberra is not a large city, but it is the capital."],
     ["It is not Canberra.", "Sydney, not Canberra.", "Canberra is not the capital of Australia.", "Sydney, Canberra or Perth",
      "It could be Sydney, or maybe Canberra."]),
    (CHOICE, "Venus", ["Venus is larger than Mars."], ["Mars", "Mars is larger than Venus.", CHOICE]),
    ("Which river is the Nile crocodile named after?", "the Nile", [], ["The Nile crocodile is named after the Congo."]),
    ("Where was it built?", "United States", ["In the U.S."], []),
    ("Who launched it?", "ESA", ["The European Space Agency"], []),
    ("Who is on the flag?", "Spider Man", ["Spiderman"], []),
    (LETTERS, "A", ["The answer is A.", "(a)", "A. Orsk", "Orsk", "B is inland, so the answer is A."],
     ["B, as Tarn is a port.", "", "The", "A or B", "A port needs a quay, so B."]),
    (LETTERS, "B", ["A port needs a quay, so B.", "I think it is B"], ["A", "A, B"]),
    (*SENTENCE, ["The northern pier was damaged by a storm overnight."], ["The crew were on strike.", "I don't know."]),
    ("Is it open in winter?", "Yes, it runs twice a day all year.", ["Yes: twice a day, all year."], ["No, it runs twice a day in summer."]),
    ("Wo legt die Fähre ab?", "Orsk Kai", ["„Orsk Kai“"], [""]),
    ("Wie viele Boote hat die Fähre?", "3", ["3"], ["5", "-3"]),
    ("Who owns it?", None, ["unanswerable", "I don’t know.", "The provided context does not contain information about who owns it.",
                            "I'm sorry, but I couldn't find that in the documents."],
     ["The passage does not say, but it is owned by the Holm Company."]),
]  # fmt: skip
UNDECIDED = [
    (*SENTENCE, "Bad weather had broken part of the pier."),
    (*SENTENCE, "A storm had not damaged the northern pier overnight."),
    ("Wo legt die Fähre ab?", "Orsk Kai", "Es ist nicht Orsk Kai"),
    ("Wer?", "Orsk Kai", "Es ist nicht Orsk Kai"),
    (PORT, "Orsk Quay", "Ce n'est pas Orsk Quay."),
    ("Wie lang ist die Brücke?", "1.500", "1,500"),
    ("渡轮从哪里出发？", "北京", "不是北京"),
    ("Wem gehört die Fähre?", None, "Das weiß ich leider nicht."),
]


def verdicts(cases):
    """Each (question, gold, answer) with its verdict and reason."""
    data = [
        {"id": str(at), "question": asked, "answers": [gold] if gold else []}
        for at, (asked, gold, _) in enumerate(cases)
    ]
    judged = qa.judge(qa.evaluate(data, {str(at): answer for at, (_, _, answer) in enumerate(cases)}))
    return list(zip(cases, roles.verdicts(judged), judged["judge_reason"], strict=True))


@pytest.mark.parametrize("verdict", ["right", "wrong"])
def test_each_answer_gets_its_verdict(verdict):
    cases = [
        (asked, gold, answer)
        for asked, gold, right, wrong in CASES
        for answer in (right if verdict == "right" else wrong)
    ]
    assert [found for found in verdicts(cases) if found[1] != verdict] == []


def test_what_it_cannot_tell_is_undecided(capsys):
    assert [found for found in verdicts(UNDECIDED) if found[1] != "undecided"] == []
    assert "the score is a range" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("output", "answer"),
    [
        ("It may be Orsk.\n</think>\nHolm", "Holm"),
        ("<thinking>a</thinking>Orsk<think>no</think> Holm", "Holm"),
        ("<reasoning>Orsk, or", ""),
        ("<|channel|>analysis<|message|>Orsk?<|end|><|channel|>final<|message|>Holm<|return|>", "Holm"),
        ("Orsk? <answer>Tarn</answer> No: <answer>\nHolm\n</answer>", "Holm"),
        ("Orsk is shut. **Final Answer:** Holm\n\n**Explanation:** Orsk was first.", "Holm"),
        ("Orsk is shut, so the final answer is Holm.", "Holm."),
        ("## Reasoning\nOrsk is shut.\n## Answer\nHolm", "Holm"),
        ("Thought: Orsk?\nAnswer: Holm\nSources: the Orsk timetable", "Holm"),
        ("Question: Is it Orsk?\nAnswer: Holm", "Holm"),
        ("Passage: Orsk is shut.\nQuestion: Where?\nAnswer: Holm", "Holm"),
        (r"3 + 4 = 7, so $\boxed{12{,}500 \text{ km}}$", "12,500  km"),
        ("3 + 4 = 7\n#### 12", "12"),
        ('{"reasoning": "Orsk?", "answer": "Holm"}', "Holm"),
        ('Here it is:\n```json\n{"steps": ["Orsk"], "Final_Answer": 1.50}\n```', "1.50"),
        ('{"answer": ["Holm", "Tarn"]}', "Holm, Tarn"),
        ("Holm [1][2], by boat [Source 3]【4:0†notes】 (Passage 2).", "Holm, by boat."),
        ("1. Holm\n2. Tarn", "Holm\nTarn"),
    ],
)
def test_a_marked_answer_is_found(output, answer):
    assert final_answer(output) == answer


@pytest.mark.parametrize(
    "output",
    [
        "3. Oktober",
        "[3]",
        " Holm: a port\n",
        '{"port": "Holm"}',
        "x < 3 (roughly)",
        "[1, 2, 3]",
        "a[0] is first",
        "Holm [1911]",
    ],
)
def test_an_unmarked_output_is_its_own_answer(output):
    assert final_answer(output) == output


@pytest.mark.parametrize(
    ("text", "is_refusal"),
    [
        ("As an AI, I don't have access to timetables. Please ask at the port.", True),
        (
            "To work out the fare, we need the distance. It is not possible to calculate it. If you have it, I can help.",
            True,
        ),
        ("The documents do not specify an owner, but they don't cover ownership at all.", True),
        ("Not mentioned.", True),
        ("Sorry. There is not enough information.", True),
        ("I don't have live data. However, I can tell you that it was Holm in 2020.", False),
        ("It leaves from Holm, though the passage does not mention the time.", False),
        ("It does not contain gluten.", False),
        ("The constitution does not specify a number.", False),
        ("Because the ship had no information officer.", False),
        ("To save fuel. The passage does not say how much.", False),
        ("I'm not sure, probably Holm.", False),
    ],
)
def test_a_refusal_gives_no_answer(text, is_refusal):
    assert declines(text) == is_refusal


def table(*outputs, **options):
    data = [{"id": str(at), "question": PORT, "answers": ["Holm"]} for at in range(len(outputs))]
    return qa.evaluate(data, {str(at): output for at, output in enumerate(outputs)}, **options)


def test_the_final_answer_is_scored_and_the_prediction_is_kept(capsys):
    outputs = ["<think>Orsk?</think> Holm", "Holm", "<think>Holm, or"]
    results = table(*outputs)
    assert results["prediction"].tolist() == outputs and results["final_answer"].tolist() == ["Holm", "Holm", ""]
    assert results["kind"].tolist() == ["correct", "correct", "missing"]
    assert "no final answer for 1 question" in capsys.readouterr().err
    assert "final_answer" not in table("Holm") and table(*outputs, final_answer=False)["em"].tolist() == [0, 1, 0]


def test_a_span_of_the_passage_keeps_what_looks_like_a_mark():
    data = [{"id": "q", "question": PORT, "context": "It leaves Holm [2] daily.", "answers": ["Holm [2] daily"]}]
    assert "final_answer" not in qa.evaluate(data, {"q": "Holm [2]"})


@pytest.mark.parametrize("option", [False, lambda output: output.split("=>")[-1].strip()])
def test_the_users_choice_outlasts_a_file_and_a_stack(option):
    results = qa.judge(table("Orsk => Holm", "Answer: Holm", final_answer=option, name="own"))
    again = qa.evaluate(qa.save_results(results, "results.parquet"))
    assert again[["final_answer", "em", "judge_correct"]].equals(results[["final_answer", "em", "judge_correct"]])
    stack = pd.concat([results, table("Tarn", name="plain")])
    assert roles.final_answers(stack).tolist() == [*results["final_answer"], "Tarn"]


def test_a_users_judge_sees_the_final_answer_and_a_refusal():
    seen = []
    qa.judge(
        table("<think>Holm?</think> Tarn", "I don't know"),
        using=lambda question, golds, answer: seen.append(answer) or True,
    )
    assert seen == ["Tarn", "I don't know"]


def test_a_users_column_named_final_answer_is_theirs():
    data = [{"id": "q", "question": PORT, "answers": ["Holm"], "final_answer": "mine"}]
    plain, marked = (qa.judge(qa.evaluate(data, {"q": output})) for output in ("It is Holm.", "Answer: Holm"))
    assert plain["final_answer"][0] == marked["data_final_answer"][0] == "mine"
    assert plain["judge_correct"][0] and marked["judge_correct"][0]


@pytest.mark.parametrize(
    ("gold", "answer"), [("北京大学", "北京大学。"), ("とうきょう", "「とうきょう」。"), ("กรุงเทพ", "กรุงเทพ。")]
)
def test_a_gold_without_spaces_is_scored_by_character_whatever_the_question_is_in(gold, answer):
    data = [{"id": "q", "question": "Where?", "answers": [gold]}]
    assert [qa.evaluate(data, {"q": answer}, rules=rules)["f1"][0] for rules in (None, "1.1")] == [1, 0]


@pytest.mark.parametrize("gold", ["A", "the", "+"])
def test_a_gold_is_never_normalised_to_nothing_outside_squad(gold):
    answers = {"empty": "", "other": "an", "same": gold.lower()}
    data = [{"id": id_, "question": f"Which is {id_}?", "answers": [gold]} for id_ in answers]
    assert qa.evaluate(data, answers)[["em", "f1"]].values.tolist() == [[0, 0], [0, 0], [1, 1]]
    assert qa.evaluate(data, answers, rules="1.1")["em"].tolist() == [1, 1, 1]
