export default function About() {
  return (
    <main>
      <h1>About</h1>
      <p>This page comes in a chunk of its own.</p>
    </main>
  );
}
