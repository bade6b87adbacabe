import type { AutomationProfileView } from "../../../../runtime/protocol/shapes.ts";
import { client } from "../../live.ts";
import { ofType, type Query, useQuery } from "../../query.ts";

export const useProfiles = (): Query<{ profiles: AutomationProfileView[] }> =>
  useQuery(() => client.call("automation_profile.list"), [], { on: ofType("profile") });

interface ProfileChoiceProps {
  value: string;
  /** The label of the choice that names no profile. Without it, one must be named. */
  unnamed: string | undefined;
  choose(profile: string): void;
}

export function ProfileChoice({ value, unnamed, choose }: ProfileChoiceProps) {
  const listed = useProfiles().value?.profiles.map(({ name }) => name) ?? [];
  // The address may name one that has been removed since.
  const names = value === "" || listed.includes(value) ? listed : [...listed, value];
  return (
    <label class="field">
      Profile
      <select value={value} onChange={({ currentTarget }) => choose(currentTarget.value)}>
        {unnamed && <option value="">{unnamed}</option>}
        {names.map((name) => (
          <option key={name} value={name}>
            {name}
          </option>
        ))}
      </select>
    </label>
  );
}
