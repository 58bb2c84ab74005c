import { useEffect, useState } from "react";
import { Link, useParams } from "react-router";

const query = "query Tea($id: Int!) { tea(id: $id) { name notes blends { id name } } }";

export default function Tea() {
  const id = Number(useParams().id ?? 0);
  const [tea, setTea] = useState();
  useEffect(() => {
    const body = JSON.stringify({ query, variables: { id } });
    fetch("/graphql", { method: "POST", headers: { "Content-Type": "application/json" }, body })
      .then((response) => response.json())
      .then(({ data }) => setTea(data.tea))
      .catch(() => setTea(null));
  }, [id]);

  if (tea === undefined) return <p>Loading…</p>;
  if (tea === null) return <p>We could not load this tea.</p>;
  return (
    <main>
      <h1>{tea.name}</h1>
      {tea.notes.map((note) => (
        <p key={note}>{note}</p>
      ))}
      <ul>
        {tea.blends.map((blend) => (
          <li key={blend.id}>
            <Link to={`/teas/${blend.id}`}>{blend.name}</Link>
          </li>
        ))}
      </ul>
    </main>
  );
}
